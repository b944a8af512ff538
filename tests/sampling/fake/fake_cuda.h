// A CUDA driver and CUPTI for tests, as one library named libcuda.so.1. This header is how a test
// steers it; the program under test calls it through cuda.h and cupti.h.
//
// Kernels run no code. Each takes real time, and yields the samples and counts that its Behaviour
// gives. Where the real libraries would hang, crash or silently go wrong, the fake records a
// Violation, prints it to standard error, and carries on.

#ifndef WARPLINE_TESTS_SAMPLING_FAKE_FAKE_CUDA_H_
#define WARPLINE_TESTS_SAMPLING_FAKE_FAKE_CUDA_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fake_cuda {

struct Machine {
  int gpus = 2;
  int sm_version = 90;
  int sm_count = 132;
  int driver_version = 13000;
  uint32_t cupti_version = 130001;
  bool cupti_knows_gpu = true;                // If not, it lists no stall reasons.
  std::vector<std::string> missing_metrics;   // Without the prefix "smsp__sass_".
  std::vector<std::string> missing_counters;  // Of PM sampling, by their full names.
  size_t counters_in_a_pass = 6;
  std::chrono::milliseconds sample_lag{300};  // Before GetData has a sample, unless stopped.
  std::chrono::milliseconds hang{20000};      // A wait this long is one that never ends.
};

struct Samples {
  uint32_t pc = 0;
  std::string reason;
  uint32_t count = 0;
  uint32_t not_issued = 0;
};

// What each launch of a kernel does.
struct Behaviour {
  std::chrono::nanoseconds duration{50'000};
  std::chrono::nanoseconds duration_per_block{0};
  uint32_t counting_slowdown = 10;
  std::vector<Samples> samples{{0x40, "long_scoreboard", 7, 5}, {0x50, "selected", 3, 0}};
  std::string callee;  // If given, the samples are in this function, which has its own section.
  uint32_t dropped_samples = 0;
  // By metric and pc, for each block.
  std::map<std::string, std::map<uint32_t, uint64_t>> counts{
      {"inst_executed", {{0x40, 4}, {0x50, 4}}},
      {"thread_inst_executed", {{0x40, 128}, {0x50, 128}}},
      {"thread_inst_executed_pred_on", {{0x40, 128}, {0x50, 64}}}};
  // By PM sampling's metric, what it counts in each nanosecond. A percentage is as it is.
  std::map<std::string, double> rates;
  bool faults = false;
  // By address, what it leaves in device memory when it ends.
  std::map<uint64_t, std::vector<int32_t>> writes;
};
inline constexpr uint64_t kSamplesPerLaunch = 10;  // Of the default behaviour.

enum class Rule {
  kWaitsForDevice,         // A call that waits, or makes others wait, met a busy device.
  kChangeDuringLaunch,     // Sampling or counting changed while another thread was submitting.
  kTwoThreadsInCupti,      // In its sampling or counting functions.
  kGraphInWindow,          // A graph was launched while counting was on.
  kCaptureHarmed,          // A stream capture was invalidated, or got a tool's node.
  kNeverAttributed,        // A kernel was sampled that CUPTI had met before sampling was enabled.
  kCountingNeedsSampling,  // Enabled, and stopped.
  kCountingWhileTracing,
  kConfigOutlivesContext,  // The context that was counted was destroyed with it set.
  kBadFinalize,            // In a callback, or with sampling enabled.
  kBadRead,                // Into the configured buffer, or into records without room.
  kWrongOrder,
  kDeadHandle,
  kWrongProcess,  // CUPTI was called in a forked child, or after its own handler for exit.
  kHarmfulRead,   // Of memory that is dead, managed or another's, or while any is being freed.
  kInsertion,     // A tool's copy in the program's stream, or its event before a dependent launch.
  kInstrumented,  // Counting was switched on in a run that is profiled.
  kProgramHangs,  // A wait of the program's own did not end.
};

struct Violation {
  Rule rule;
  std::string text;
};

// What a tool has left switched on or allocated.
struct Footprint {
  bool subscribed = false;
  int enabled_contexts = 0;
  int sampling_contexts = 0;
  int counting_contexts = 0;
  int traced_kinds = 0;
  int events = 0;
  int streams = 0;
  int pm_objects = 0;  // Samplers, and the host's objects for their metrics.
  bool operator==(const Footprint&) const = default;
};

// Begins anew, as in a process that has not used CUDA. No other thread may be in the library.
void Reset(const Machine& machine = {});

// Destroys the contexts that hold a buffer for counting. False if there are none.
bool DestroyCountedContexts();

// For WARPLINE_CUPTI.
std::string LibraryPath();

void Define(const std::string& kernel, const Behaviour& behaviour);

// Launches of `kernel` from now on end only at Release.
void Hold(const std::string& kernel);
void Release(const std::string& kernel);
void ReleaseAll();
// Holding this name holds the copies from the device.
inline constexpr char kReads[] = "reads of device memory";

// Says whether this is a run that is profiled. Under `warpline run`, the environment tells.
void ForbidInstrumentation(bool forbidden);

// Changes device memory at once.
void Write(uint64_t address, const std::vector<int32_t>& values);
uint64_t BytesRead();  // Of device memory, so far.

// Functions are named without suffixes such as _v2 and _ptsz. `occurrence` counts from now and from
// 1, and 0 is every call.
void Fail(const std::string& function, int result, uint64_t occurrence = 0);
void FailNothing();
// Runs `hook` inside each call, between its callbacks, with no lock held. Null removes it.
void Intercept(const std::string& function, std::function<void()> hook);

// Puts a stream into a green context of so many SMs.
void LimitSms(void* stream, uint32_t sms);
// CUPTI announces this error, and detaches.
void FailFatally(int result);

void OverflowSampleBuffers();
void OverflowPmBuffers();
void DropActivityRecords(size_t count);

// Runs `body` as the runtime runs its driver calls, or within an NVTX range.
void AsRuntimeCall(uint32_t callback_id, const std::function<void()>& body);
void InRange(const std::string& name, const std::function<void()>& body);

std::vector<Violation> TakeViolations();
uint64_t Calls(const std::string& function);
uint64_t Runs(const std::string& kernel);  // Launches that have ended.
Footprint CurrentFootprint();
uint64_t CubinCrc(std::string_view cubin);

// The subscriber's callback for driver calls, to call with nothing of the fake's in between.
std::function<void(uint32_t callback_id, const void* data)> DriverCallback();

// Whether this thread is running a subscriber's code, and not the program's or the fake's.
bool InSubscriber();

}  // namespace fake_cuda

#endif  // WARPLINE_TESTS_SAMPLING_FAKE_FAKE_CUDA_H_
