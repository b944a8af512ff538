// All state of the fake. One mutex guards it, and is never held while a test's or a tool's code
// runs.

#ifndef WARPLINE_TESTS_SAMPLING_FAKE_WORLD_H_
#define WARPLINE_TESTS_SAMPLING_FAKE_WORLD_H_

#include <cuda.h>
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>

#include <array>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "tests/sampling/fake/dispatch.h"
#include "tests/sampling/fake/fake_cuda.h"

namespace fake_cuda {

inline constexpr uint64_t kNever = UINT64_MAX;

// A function as CUPTI's records name it. The name lives as long as the process.
struct Symbol {
  uint64_t crc = 0;
  const char* name = nullptr;
  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 of a defaulted comparison.
  auto operator<=>(const Symbol&) const = default;
};

// One entry of a stream: a kernel, a copy, a memset, or a mark that takes no time.
struct Work {
  CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_INVALID;
  std::vector<std::shared_ptr<const Work>> after;
  uint64_t duration_ns = 0;
  uint64_t start_ns = 0;  // Until it has started, the earliest.
  uint64_t end_ns = kNever;
  uint64_t released_ns = 0;  // kNever while held.
  uint32_t correlation = 0;
  uint32_t graph_id = 0;
  uint64_t bytes = 0;
  bool sampled = false;
  bool counted = false;
  bool traced = false;
  Symbol symbol;
  CUDA_KERNEL_NODE_PARAMS launch{};
  std::shared_ptr<const Behaviour> behaviour;
  std::function<void()> effect;  // When it ends.
};

struct Allocation {
  // A tool may read those up to kMapping.
  enum class Kind { kPlain, kVariable, kPool, kMapping, kManaged, kImported, kGraph };
  Kind kind = Kind::kPlain;
  CUcontext context = nullptr;
  CUdevice gpu = 0;
  std::vector<uint8_t> bytes;
  bool accessible = true;
};

// The copy of a launch's arguments that a graph keeps.
struct Arguments {
  std::array<uint64_t, 2> values{};
  std::array<void*, 2> pointers{values.data(), values.data() + 1};
};

struct Sampler {
  struct Batch {
    uint64_t end_ns;
    uint64_t ready_ns;
    Symbol symbol;
    std::shared_ptr<const Behaviour> behaviour;
  };
  bool running = false;
  bool overflowed = false;
  bool reads_fail = false;
  uint32_t period = 11;
  uint64_t decode_interval_ns = 100'000'000;
  CUpti_PCSamplingData* configured = nullptr;
  std::deque<Batch> undecoded;
  std::map<std::pair<Symbol, uint32_t>, std::map<uint32_t, uint32_t>> decoded;  // By pc and reason.
  uint64_t dropped = 0;
  uint64_t foreign = 0;
};

// What CUPTI knows of a context, until it is finalized.
struct ContextTools {
  std::optional<Sampler> sampler;
  bool ever_enabled = false;
  std::set<Symbol> unattributed;
  bool records_functions = false;
  // By CRC, those loaded with `records_functions`: whether sampling had been enabled by then.
  std::map<uint64_t, bool> listed_cubins;
  std::set<Symbol> counted;
  bool counting = false;
  // By function, pc and metric. Entries stay from earlier windows, as zeros.
  std::map<std::tuple<Symbol, uint32_t, uint64_t>, uint64_t> counts;
};

}  // namespace fake_cuda

// The driver's opaque handles point to these.
// NOLINTBEGIN(readability-identifier-naming): cuda.h names them.
struct CUstream_st {
  CUcontext context = nullptr;
  uint32_t id = 0;
  bool blocking = true;
  bool is_tools = false;  // Until it is destroyed.
  std::deque<std::shared_ptr<fake_cuda::Work>> queue;
  uint64_t free_ns = 0;
  CUgraph capture = nullptr;
  CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id capturer;
  bool invalidated = false;
  uint32_t green_sms = 0;  // 0 outside a green context.
};

struct CUctx_st {
  CUdevice gpu = 0;
  uint32_t id = 0;  // 0 unless it is alive. A primary context keeps its handle over a reset.
  int retains = 0;
  CUresult fault = CUDA_SUCCESS;
  std::list<CUstream_st> streams;  // The legacy one first.
  std::map<std::thread::id, CUstream> per_thread_streams;
  fake_cuda::ContextTools tools;
};

struct CUevent_st {
  CUcontext context = nullptr;
  uint32_t context_id = 0;  // 0 once it is destroyed.
  uint64_t sync_id = 0;
  std::shared_ptr<const fake_cuda::Work> mark;
};

struct CUmod_st {
  CUcontext context = nullptr;
  uint32_t id = 0;
  std::string image;
  uint64_t crc = 0;
  std::map<std::string, CUdeviceptr> variables;
};

struct CUlib_st {
  std::string image;
  std::map<uint32_t, CUmodule> modules;  // By the context's id, once loaded there.
};

// A CUfunction has a module, a CUkernel a library, and a free one neither.
struct CUfunc_st {
  const char* name = nullptr;
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
};

struct CUgraphNode_st {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;
  CUDA_KERNEL_NODE_PARAMS launch{};
  CUgraph child = nullptr;
  CUdeviceptr target = 0;  // Of a copy or a memset.
};

struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  struct Node {
    CUgraphNode handle;
    CUDA_KERNEL_NODE_PARAMS launch;
    bool enabled = true;
  };
  uint32_t id = 0;
  std::vector<Node> kernels;
};

struct CUpti_Subscriber_st {
  CUpti_CallbackFunc callback = nullptr;
  void* user = nullptr;
  std::string name;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled;
};

struct CUpti_Profiler_Host_Object {
  std::vector<std::string> metrics;
};

struct CUpti_PmSampling_Object {
  struct Stretch {
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    std::shared_ptr<const fake_cuda::Behaviour> behaviour;  // Null for a copy or a memset.
  };
  CUdevice gpu = 0;
  uint64_t interval_ns = 0;  // 0 until it is configured.
  uint32_t image_samples = 0;
  bool running = false;
  bool overflowed = false;
  uint64_t decoded_ns = 0;  // The end of the last sample.
  uint64_t started_ns = 0;
  uint64_t stopped_ns = 0;
  std::vector<Stretch> ended;  // The work since the last decode.
};
// NOLINTEND(readability-identifier-naming)

namespace fake_cuda {

union Record {
  CUpti_ActivityKernel9 kernel;
  CUpti_ActivityMemcpy6 copy;
  CUpti_ActivityMemset4 memset;
  CUpti_ActivityAPI call;
  CUpti_ActivitySynchronization2 sync;
  CUpti_ActivityCudaEvent2 event;
  CUpti_ActivityMarker2 marker;
};

struct Trace {
  std::set<CUpti_ActivityKind> kinds;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  bool own_clock = true;
  bool system_thread_ids = false;
  bool refused = false;  // PC sampling has been enabled.
  std::vector<Record> records;
  size_t dropped = 0;
  // The tool's buffers that stay with CUPTI until this work has ended.
  struct KeptBuffer {
    uint8_t* buffer = nullptr;
    size_t size = 0;
    CUpti_BuffersCallbackCompleteFunc complete = nullptr;
    std::vector<std::shared_ptr<const Work>> work;
  };
  std::vector<KeptBuffer> kept;
};

struct Function {
  uint64_t calls = 0;
  int failure = 0;
  uint64_t failing_call = 0;  // 0 for all.
  std::function<void()> hook;
};

struct World {
  Machine machine;
  std::vector<Violation> violations;
  std::map<std::string, Function, std::less<>> functions;
  std::map<std::string, std::shared_ptr<const Behaviour>, std::less<>> behaviours;
  std::set<std::string, std::less<>> held;
  std::map<std::string, uint64_t> runs;
  uint32_t last_id = 0;
  uint32_t last_correlation = 0;

  bool initialized = false;
  bool forked = false;
  int submitting = 0;  // Threads inside a launch, a copy or a memset.
  int freeing = 0;     // Threads inside a call that takes memory away.
  bool instrumentation_forbidden = false;
  std::map<CUdeviceptr, Allocation> allocations;
  CUdeviceptr next_address = CUdeviceptr{0x7f} << 40;
  std::map<uint8_t*, std::pair<size_t, uint32_t>> pinned;  // The size, and the context's id.
  uint64_t bytes_read = 0;
  std::list<Arguments> arguments;
  std::map<CUdevice, CUctx_st> primaries;
  std::deque<CUctx_st> created;
  std::vector<CUcontext> contexts;  // Those that are alive.
  std::deque<CUevent_st> events;
  std::list<CUmod_st> modules;
  std::list<CUlib_st> libraries;
  std::deque<CUfunc_st> handles;
  std::list<CUgraph_st> graphs;
  std::list<CUgraphExec_st> executables;

  bool attached = false;
  bool detached_by_error = false;
  bool torn_down = false;
  int in_cupti = 0;
  std::optional<CUpti_Subscriber_st> subscriber;
  std::map<uint32_t, std::vector<uint64_t>> metric_configs;  // By GPU.
  std::map<uint32_t, CUcontext> counted_contexts;  // They hold the configurations' buffers.
  std::set<uint32_t> unset_configs;
  std::list<CUpti_PmSampling_Object> pm_samplers;
  std::list<CUpti_Profiler_Host_Object> pm_hosts;
  Trace trace;
};

struct Thread {
  static constexpr size_t kDepth = 8;
  CUcontext contexts[kDepth];  // Calls are still made while thread-local objects are destroyed.
  size_t depth;
  CUstreamCaptureMode capture_mode;
  int calls;  // Driver and runtime calls that it is in.
  int callbacks;
  bool in_subscriber;
  bool in_dependent_launch;
  uint32_t runtime_correlation;
};

World& TheWorld();
Thread& ThisThread();
std::mutex& WorldMutex();
uint64_t Now();

// The rest need the mutex.
void Violate(Rule rule, std::string text);
const char* Intern(std::string_view text);

}  // namespace fake_cuda

#endif  // WARPLINE_TESTS_SAMPLING_FAKE_WORLD_H_
