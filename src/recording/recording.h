// The raw facts of a profiled run, as plain data. Nothing here is derived, so that a later release
// can analyse an old recording better, but for emulated counts, whose inputs are never saved.
//
// Recordings add up (see merge.h). One type therefore serves for the facts of the last second, of a
// whole process and of a job of many ranks. Unless a comment says otherwise, a number is a total
// that merging adds.

#ifndef WARPLINE_RECORDING_RECORDING_H_
#define WARPLINE_RECORDING_RECORDING_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace warpline::recording {

// CUPTI's 64-bit CRC of a cubin.
using CubinId = uint64_t;
inline constexpr CubinId kUnknownCubin = 0;

// A kernel or a device function. Samples always name their cubin. A launch may not: the kernel is
// then the sampled function of that name.
struct FunctionKey {
  CubinId cubin = kUnknownCubin;
  std::string name;  // Mangled.
  auto operator<=>(const FunctionKey&) const = default;
};

struct SampleCount {
  uint64_t samples = 0;
  uint64_t not_issued = 0;  // Those of `samples` at which the scheduler issued nothing at all.
  bool operator==(const SampleCount&) const = default;
};

// By stall reason (NVIDIA's short name, such as "long_scoreboard"), then by the instruction's
// offset in its function.
using FunctionSamples = std::map<std::string, std::map<uint32_t, SampleCount>>;

// Whose samples a FunctionSamples holds, and how much time each of them stands for.
struct SampleKey {
  FunctionKey function;
  // A key of Recording::processes, and a device ordinal. Both are 0 for samples from a file of
  // version 1 or 2, which holds only the sum over all processes and GPUs.
  uint64_t process = 0;
  uint32_t gpu = 0;
  uint32_t period = 0;  // Each sample stands for 2^period cycles of one SM.
  auto operator<=>(const SampleKey&) const = default;
};

// By metric (one of those below), then by the instruction's offset. Zeros are left out.
using FunctionCounts = std::map<std::string, std::map<uint32_t, uint64_t>>;

// NVIDIA's SASS metric names, less the prefix "smsp__sass_".
namespace metric {
inline constexpr char kInstructions[] = "inst_executed";
inline constexpr char kThreads[] = "thread_inst_executed";
inline constexpr char kThreadsPredicatedOn[] = "thread_inst_executed_pred_on";
inline constexpr char kGlobalRequests[] = "inst_executed_op_global";
inline constexpr char kGlobalSectors[] = "sectors_mem_global";
inline constexpr char kGlobalSectorsIdeal[] = "sectors_mem_global_ideal";
inline constexpr char kLocalSectors[] = "sectors_mem_local";
inline constexpr char kSharedWavefronts[] = "l1tex_pipe_lsu_wavefronts_mem_shared";
inline constexpr char kSharedWavefrontsIdeal[] = "l1tex_pipe_lsu_wavefronts_mem_shared_ideal";
inline constexpr char kDivergentBranches[] = "branch_targets_threads_divergent";
inline constexpr std::array kAll{
    kInstructions,      kThreads,          kThreadsPredicatedOn,
    kGlobalRequests,    kGlobalSectors,    kGlobalSectorsIdeal,
    kLocalSectors,      kSharedWavefronts, kSharedWavefrontsIdeal,
    kDivergentBranches,
};
// The bytes that bulk copies move. Only emulation counts them, so this is not one of kAll.
inline constexpr char kBulkCopyBytes[] = "bulk_copy_bytes";
}  // namespace metric

// How a kernel was launched. A grid of zeros stands for all shapes past the number that is kept
// apart.
struct Shape {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t dynamic_shared_bytes = 0;
  auto operator<=>(const Shape&) const = default;
};

// The number of blocks in a grid, or of threads in a block. A product that is too large for 64
// bits, which no real launch has, gives UINT64_MAX.
constexpr uint64_t Volume(const std::array<uint32_t, 3>& size) {
  const uint64_t area = uint64_t{size[0]} * size[1];
  return size[2] != 0 && area > UINT64_MAX / size[2] ? UINT64_MAX : area * size[2];
}

// Files store the numbers, so they never change.
enum class CountSource : uint8_t { kHardware = 0, kEmulated = 1 };

// What emulation could not tell of one instruction, and why. Files store the numbers, so they never
// change.
struct UnknownCounts {
  enum Part : uint8_t {
    kExecutions = 1,   // How often it ran, and so every metric.
    kPredication = 2,  // How many threads its guard let through, and its divergent branches.
    kAccesses = 4,     // Its requests, sectors and wavefronts.
  };
  enum class Cause : uint8_t {
    kDeviceData = 0,     // A value that is loaded from device memory, which could not be read.
    kSharedData = 1,     // A value in shared or local memory whose writer is not known.
    kOtherThreads = 2,   // An atomic's result, or a value that another block or the host writes.
    kWait = 3,           // How long a thread waits, as for an mbarrier.
    kHardwareState = 4,  // The clock, the number of the SM, or the like.
    kInstruction = 5,    // The result of an instruction that is not emulated.
    kCall = 6,           // A call through a pointer, or of a function outside the cubin.
    kLongLoop = 7,       // A loop that is too long to run, and whose iterations cannot be skipped.
  };
  uint8_t parts = 0;
  Cause cause = Cause::kDeviceData;
  // The instruction that gave the unknown value, such as the load. Its function is in the same
  // cubin.
  std::string origin_function;  // Mangled. Empty for the instruction's own function.
  uint32_t origin_pc = 0;
  bool operator==(const UnknownCounts&) const = default;
};

// How the threads of a warp usually spread their addresses in one global or shared access. It is
// kept only for accesses that cost more than the ideal.
struct AccessPattern {
  uint32_t access_bytes = 0;  // Of one thread.
  // The distance in bytes from a thread's address to the next thread's, if most have the same.
  std::optional<int64_t> stride;
  // For bank conflicts: the threads walk down a column of rows of `row_bytes`, and with rows of
  // `padded_row_bytes` there would be no conflict. Both are 0 if no such padding was found.
  uint32_t row_bytes = 0;
  uint32_t padded_row_bytes = 0;
  bool operator==(const AccessPattern&) const = default;
};

// The counts of one launch. The hardware's are exact. Emulated ones are scaled from some of the
// blocks, and are those of the mean launch if several were emulated.
struct CountedLaunch {
  Shape shape;
  CountSource source = CountSource::kHardware;
  // How many launches it is the mean of. Emulate leaves this to its caller.
  uint64_t launches = 1;
  bool used_device_data = false;  // Some of the counts depend on what was in device memory.
  std::set<std::string> metrics;  // Those collected. Any other is unknown, not zero.
  std::map<FunctionKey, FunctionCounts> functions;  // The kernel and what it called.
  // By function and the instruction's offset. Both are empty for the hardware's counts.
  std::map<FunctionKey, std::map<uint32_t, UnknownCounts>> unknown;
  std::map<FunctionKey, std::map<uint32_t, AccessPattern>> patterns;
  bool operator==(const CountedLaunch&) const = default;
};

// A kernel has at most one CountedLaunch for each source and shape. The entry repeats both.
struct CountKey {
  FunctionKey kernel;
  CountSource source = CountSource::kHardware;
  Shape shape;
  auto operator<=>(const CountKey&) const = default;
};

// Why a kernel has no counts. Files store the numbers, so they never change.
enum class Uncounted : uint8_t {
  kTooFewLaunches = 0,  // The launch that was to be counted never came.
  kNoLineTable = 1,
  // These six concern the hardware's counts.
  kOnlyInGraphs = 2,
  kDeviceBusy = 3,  // Other work did not end in time, or another thread would not yield.
  kTooLong = 4,     // Slowed by counting, it would not fit the time budget, or it did not end.
  kStreamCapture = 6,
  kPeerAccess = 7,  // NCCL or peer access is in use: a kernel may wait for another GPU.
  kFailed = 8,      // CUPTI refused; `problems` says why.

  kBudgetSpent = 5,
  kSwitchedOff = 9,
  // It ran only in a graph that was built before profiling began, or was launched from the GPU.
  kArgumentsUnseen = 10,
  kNoCubin = 11,
  kUnknownArchitecture = 12,
  kNotEmulated = 13,  // Its code could not be read, or is past a limit.
};

// What the GPU's performance counters gave for one kernel, in the further run of `--counters`. It
// covers only a part of the kernel's time, so divide a figure by `ns` for its rate in that run, or
// by the launches for its amount in one. A figure is empty if it could not be measured, and a sum
// is empty if either part is.
struct KernelCounters {
  uint64_t ns = 0;                 // The kernel time that the figures cover.
  uint64_t samples = 0;            // The readings of the counters that they are the sum of.
  uint64_t launch_millionths = 0;  // The parts of launches that they cover, added up.
  std::optional<uint64_t> dram_read_bytes;
  std::optional<uint64_t> dram_written_bytes;
  std::optional<uint64_t> l2_sectors;      // Of 32 bytes, that the SMs asked for.
  std::optional<uint64_t> l1_sectors;      // Of 32 bytes, over all SMs.
  std::optional<uint64_t> tensor_busy_ns;  // For which the tensor pipe of the mean SM was active.
  bool operator==(const KernelCounters&) const = default;
};

struct Durations {
  uint64_t count = 0;
  uint64_t total_ns = 0;
  double total_squared_ns = 0;
  bool operator==(const Durations&) const = default;
};

// The launches of one kernel with one shape on one GPU.
struct Launches {
  uint64_t count = 0;      // All of them, graph nodes and counted launches included.
  uint64_t in_graphs = 0;  // Those of `count` that were graph nodes.
  uint64_t unsampled = 0;  // Those of `count` that ran with sampling off, as a counted one does.
  uint64_t blocks = 0;     // Over all of `count`.

  Durations traced;  // From the activity trace.
  // From events around a subset. A reading is about 3.5 us longer than the kernel, and never much
  // under 10 us.
  Durations timed;
  // A launch that was timed with probability p stands for 1/p - 1 that were not. These sum that
  // weight, and the weight times the reading, over `timed`.
  double stand_in_weight = 0;
  double stand_in_ns = 0;
  // Readings that a delay on the host may have distorted, less that delay. Not part of `timed`.
  Durations timed_roughly;
  // Those of `timed` and `timed_roughly` that had the GPU to themselves.
  Durations timed_alone;
  // Those that overlapped a timed launch of another stream, each counted from the end of the last
  // launch that was ahead of it.
  Durations timed_in_front;
  // The SMs that they were allowed, which a green context limits. It is 0 if unknown, which means
  // all. Merging keeps the larger.
  uint32_t sms = 0;

  // The trace also sees launches that no callback does.
  uint64_t Total() const { return std::max(count, traced.count); }

  bool operator==(const Launches&) const = default;
};

// One frame of a host thread's stack, or one range that was open in the thread.
struct HostFrame {
  // Files store the numbers, so they never change.
  enum class Kind : uint8_t {
    // A return address that has not been looked up. `file` is the program or library, and
    // `function` is that file's build id in hexadecimal, if it has one.
    kAddress = 0,
    kNative = 1,  // `function` is mangled. Without a `line`, `file` is the program or library.
    kPython = 2,
    kRange = 3,     // `function` is its name.
    kOperator = 4,  // `function` lists the operators that a compiler has fused into the kernel.
  };
  Kind kind = Kind::kAddress;
  std::string function;
  std::string file;
  uint32_t line = 0;     // 0 is unknown.
  uint64_t address = 0;  // As the file's own symbols count it. It is 0 once a function is known.
  std::string text;      // Of that one line, if it is embedded.
  bool operator==(const HostFrame&) const = default;
};

// Frames and stacks are named by a hash of what they hold (see host_stacks.h), so that the same one
// has the same id in every process.
using FrameId = uint64_t;
using StackId = uint64_t;
inline constexpr StackId kEmptyStack = 0;

// A stack is its innermost frame on top of another stack. Nested ranges form stacks too.
struct HostStack {
  StackId outer = kEmptyStack;
  FrameId frame = 0;
  bool operator==(const HostStack&) const = default;
};

// Where on the host a launch was made. For a graph's node, that is where the node was made.
struct Caller {
  StackId stack = kEmptyStack;
  StackId ranges = kEmptyStack;
  auto operator<=>(const Caller&) const = default;
};

struct LaunchSite {
  FunctionKey kernel;
  Shape shape;
  Caller caller;
  auto operator<=>(const LaunchSite&) const = default;
};

struct SiteLaunches {
  // Where launches are many, only some are `seen`, and each of those stands for several in `count`.
  uint64_t count = 0;
  uint64_t seen = 0;
  // Some that were traced or, in a mode without the trace, read by events.
  uint64_t timed = 0;
  uint64_t timed_ns = 0;
  bool operator==(const SiteLaunches&) const = default;
};

// How long SMs were busy in one function on one GPU: each sample stands for 2^period cycles of one
// SM.
struct BusyTime {
  uint64_t samples = 0;
  uint64_t sm_cycles = 0;
  bool operator==(const BusyTime&) const = default;
};

// What the driver says of a GPU. Zero is unknown. Merging keeps the later of two that has a name.
struct Device {
  std::string name;
  uint32_t sm_version = 0;  // 90 for sm_90.
  uint32_t sm_count = 0;
  uint32_t clock_khz = 0;  // The highest.
  uint32_t memory_clock_khz = 0;
  uint32_t memory_bus_bits = 0;
  uint32_t l2_bytes = 0;
  uint32_t max_threads_per_sm = 0;
  uint32_t max_blocks_per_sm = 0;
  uint32_t registers_per_sm = 0;
  uint32_t shared_bytes_per_sm = 0;
  uint32_t reserved_shared_bytes_per_block = 0;
  uint32_t fp32_to_fp64_ratio = 0;
  bool operator==(const Device&) const = default;
};

// What one process did on one GPU.
struct Gpu {
  Device device;
  // The longest period at which it was sampled (see SampleKey), or 0 if sampling never started.
  uint32_t period = 0;
  // Readings of the SM clock while the GPU was busy. Their mean is the clock; there may be none.
  uint64_t clock_readings = 0;
  uint64_t clock_total_khz = 0;
  bool several_streams = false;  // Were given kernels or graphs. Merging keeps true.
  // A kernel can have samples and no launches: it ran in a graph that was built before profiling
  // began, or was launched from the GPU.
  std::map<FunctionKey, BusyTime> busy;
  std::map<FunctionKey, std::map<Shape, Launches>> launches;
  std::map<LaunchSite, SiteLaunches> sites;  // Who made those launches, as far as that was seen.
  bool operator==(const Gpu&) const = default;
};

// One entry of the timeline. Times are the host's monotonic clock.
struct Activity {
  // Files store the numbers, so they never change.
  enum class Kind : uint8_t {
    kKernel = 0,    // On the GPU: `gpu`, `stream`, `correlation`, `name` (mangled).
    kCopy = 1,      // As kKernel, with `bytes`; `name` is the direction, such as "host to device".
    kMemset = 2,    // As kKernel, with `bytes`.
    kCall = 3,      // A CUDA call on the host: `thread`, `correlation`, `name`.
    kRange = 4,     // An NVTX range: `thread`, `name`.
    kProfiler = 5,  // Time that warpline or CUPTI took from `thread`; `name` says for what.
    // The next five add detail to the kCall with the same `correlation`.
    kEventRecord = 6,      // `event` was recorded in `stream`. Has no times of its own.
    kStreamWaitEvent = 7,  // `stream` was told to wait for `event`.
    kSyncEvent = 8,        // The host waited for `event`.
    kSyncStream = 9,       // The host waited for `stream`.
    kSyncDevice = 10,      // The host waited for all of `gpu`.
    kPause = 11,           // Collection was paused, as by cudaProfilerStop. It has only its times.
  };
  enum Flag : uint8_t {
    kGraphNode = 1,           // `correlation` is that of the graph's launch.
    kMayOverlapPrevious = 2,  // Programmatic dependent launch.
  };

  Kind kind = Kind::kKernel;
  uint8_t flags = 0;
  uint16_t gpu = 0;
  uint32_t name = 0;  // A key of Process::names; 0 is none.
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  uint32_t stream = 0;
  uint32_t thread = 0;
  uint32_t correlation = 0;  // Joins work on the GPU to the call that issued it.
  uint32_t event = 0;
  uint64_t bytes = 0;
  bool operator==(const Activity&) const = default;
};

// Files store the numbers, so they never change.
enum class Collect : uint8_t {
  kLines = 0,
  kTimeline = 1,
  kSamples = 2,
  kCounts = 3,    // The further run of --rerun, which brings counts alone.
  kCounters = 4,  // The further run of --counters, which brings `Recording::counters` alone.
};

// Whether a process only repeats the work of another. It then adds no launches, samples or time.
constexpr bool IsFurtherRun(Collect mode) {
  return mode == Collect::kCounts || mode == Collect::kCounters;
}

// Who was profiled, and how. Merging keeps the later of two.
struct ProcessInfo {
  std::string program;  // Its file name, without folder or arguments.
  std::string host;
  uint32_t pid = 0;
  std::optional<uint32_t> rank;
  Collect collect = Collect::kLines;
  uint32_t cupti_version = 0;
  uint32_t driver_version = 0;
  uint64_t start_ns = 0;  // On the clock of the activities: when collection began,
  uint64_t end_ns = 0;    // and the latest moment that the recording covers.
  bool complete = false;  // False if the process ended before collection did.
  bool operator==(const ProcessInfo&) const = default;
};

struct Process {
  ProcessInfo info;
  // The time that warpline took from the program's own threads.
  uint64_t setup_ns = 0;
  uint64_t counting_ns = 0;
  uint64_t counting_windows = 0;
  std::map<uint32_t, Gpu> gpus;  // By device ordinal.
  std::map<uint32_t, std::string> names;
  std::vector<Activity> activities;  // In no order. Merging appends.
  bool operator==(const Process&) const = default;
};

// A source file as a line table names it. Text that never was a file (its mtime is 0) belongs to
// one cubin, since two programs compiled at run time can have the same name; a file has
// kUnknownCubin.
struct SourceKey {
  std::string path;
  uint64_t size = 0;
  uint64_t mtime = 0;
  CubinId cubin = kUnknownCubin;
  auto operator<=>(const SourceKey&) const = default;
};

// Merging keeps the first of two.
struct Source {
  std::string text;     // The file's bytes, as they were.
  bool edited = false;  // It had changed since the build.
  bool operator==(const Source&) const = default;
};

// Names one fact of how a cubin was compiled that the cubin itself does not hold.
struct NoteKey {
  CubinId cubin = kUnknownCubin;
  std::string name;  // One of those below. A reader ignores any that it does not know.
  auto operator<=>(const NoteKey&) const = default;
};

namespace note {
// Triton's inline chains, as symbolize::DescribeInlining gives them.
inline constexpr char kInlining[] = "inlining";
// Lines of "NAME=VALUE" for constants and options, and of "NAME:TYPE" for other arguments.
inline constexpr char kSettings[] = "settings";
// A line for each path whose text was taken from the program's strings only because it fits.
inline constexpr char kInferredSources[] = "inferred_sources";
}  // namespace note

// Something that went wrong in collection. The message gives the cause and the remedy.
struct Problem {
  std::string code;
  std::string message;
  auto operator<=>(const Problem&) const = default;
};

// Codes of problems: a part of the file (see Save) could not be read; the command that writes the
// file has not ended; CUPTI left the process; the program took CUPTI's trace for itself.
inline constexpr char kUnreadablePart[] = "part_unreadable";
inline constexpr char kRunUnfinished[] = "run_unfinished";
inline constexpr char kCuptiDetached[] = "cupti_detached";
inline constexpr char kTraceTaken[] = "trace_taken";
// Whatever went wrong in the further run of --counters. It says nothing of the profiled run.
inline constexpr char kCountersIncomplete[] = "counters_incomplete";
// A note, and no fault: CUPTI could not be taken out of the process at the end.
inline constexpr char kStillAttached[] = "still_attached";
// A note: the program runs in a Python whose frames cannot be read.
inline constexpr char kPythonFramesMissing[] = "python_frames_missing";
// No fault, but it travels with the problems: the user chose to keep source text out.
inline constexpr char kSourcesWithheld[] = "sources_withheld";

struct Recording {
  std::map<uint64_t, Process> processes;  // By an id drawn at random for each collection.
  // ELF images. A large one without a line table may be trimmed or absent. Merging keeps the first.
  std::map<CubinId, std::string> cubins;
  std::map<SampleKey, FunctionSamples> samples;
  // Of two entries, merging keeps the one with more `launches`, and the later if they are level.
  std::map<CountKey, CountedLaunch> counts;
  // By kernel. Reports ignore this reason if the kernel has counts. Merging keeps the later of two.
  std::map<FunctionKey, Uncounted> uncounted;
  // By kernel, over all processes and GPUs. A kernel that could not be measured has no entry. As
  // with launches, the cubin may be unknown, and one kernel can have an entry of each kind.
  std::map<FunctionKey, KernelCounters> counters;
  std::map<SourceKey, Source> sources;
  std::map<NoteKey, std::string> cubin_notes;  // Merging keeps the first of two.
  std::map<std::string, uint64_t> losses;      // By LossInfo::code (see loss.h).
  std::set<Problem> problems;
  // What the launch sites refer to. Merging keeps the first of two, with the later of their texts
  // in the order of bytes, so that any text replaces none.
  std::map<FrameId, HostFrame> host_frames;
  std::map<StackId, HostStack> host_stacks;
  bool operator==(const Recording&) const = default;
};

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_RECORDING_H_
