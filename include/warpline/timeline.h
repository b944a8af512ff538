// Where the wall time went, as plain data. It comes from Collect::kTimeline.
//
// Times count from the start of each process's collection. Every `name` is an index into
// ProcessTimeline::names, whose first entry is empty.

#ifndef WARPLINE_TIMELINE_H_
#define WARPLINE_TIMELINE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "warpline/results.h"

namespace warpline {

// Something that a thread of the program was in.
struct HostSpan {
  enum class Kind : uint8_t {
    kCall,      // A CUDA call.
    kSync,      // A CUDA call that waits for the GPU.
    kRange,     // An NVTX range.
    kProfiler,  // Time that warpline or CUPTI took from the thread.
  };
  Kind kind = Kind::kCall;
  uint32_t name = 0;
  uint32_t thread = 0;
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
};

// Something that a GPU did.
struct Work {
  enum class Kind : uint8_t { kKernel, kCopy, kMemset };
  Kind kind = Kind::kKernel;
  bool in_graph = false;
  uint32_t name = 0;  // A kernel's short name, or such as "copy host to device".
  uint32_t stream = 0;
  std::optional<uint32_t> kernel;  // Index into Results::kernels.
  std::optional<uint32_t> call;    // Index into ProcessTimeline::host: the call that issued it.
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  uint64_t moved_ns = 0;  // How much later than recorded it is shown, to undo a clock error.
  uint64_t bytes = 0;
};

enum class GapCause : uint8_t {
  kHost,        // The host had not issued the next work yet.
  kCopy,        // A copy or memset was running, or the host was inside one.
  kDependency,  // The next work was waiting for another stream's.
  kLaunch,      // The next work had been issued, and was on its way.
  kProfiler,    // warpline or CUPTI held the host up.
};

// A stretch in which a GPU ran no kernel, or in which one stream waited for another.
struct Gap {
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  GapCause cause = GapCause::kHost;  // Of the largest part of it.
  std::optional<uint32_t> stream;    // Set if only this stream stood still.
  // The work that ends where it begins, and begins where it ends, as indices into
  // GpuTimeline::work. A gap of copies has none on a side where the GPU is idle.
  std::optional<uint32_t> before;
  std::optional<uint32_t> after;
  // Names. `detail` is the CUDA call that the host was in, the copy, the work that was waited for
  // or what the profiler did; `range` is the host's innermost NVTX range.
  uint32_t detail = 0;
  uint32_t range = 0;
};

// Gaps of like length that have the same cause, between work of the same names.
struct GapGroup {
  uint32_t longest = 0;  // Index into GpuTimeline::gaps.
  uint64_t count = 0;
  uint64_t total_ns = 0;
};

// Recorded times that cannot both be true.
struct ClockError {
  enum class Kind : uint8_t {
    kStreamOrder,  // Work began before earlier work of its stream, or that it waited for, ended.
    kBeforeIssue,  // Work began before the call that issued it.
    kAfterSync,    // Work ended after a call that waited for it returned.
  };
  Kind kind = Kind::kStreamOrder;
  uint64_t count = 0;
  uint64_t largest_ns = 0;
  uint32_t work = 0;  // Index into GpuTimeline::work: that of the largest.
};

// A kernel that takes less is a candidate for fusing.
inline constexpr uint64_t kShortKernelNs = 20000;

struct GpuTimeline {
  uint32_t ordinal = 0;
  std::string name;

  // These three and `paused_ns` add up to ProcessTimeline::wall_ns.
  uint64_t kernel_ns = 0;  // At least one kernel was running.
  uint64_t copy_ns = 0;    // A copy or memset was, and no kernel.
  uint64_t idle_ns = 0;
  // The parts of `idle_ns` that are in no gap.
  uint64_t before_first_ns = 0;
  uint64_t after_last_ns = 0;
  // Parts of `kernel_ns`.
  uint64_t kernel_overlap_ns = 0;  // Several kernels were running.
  uint64_t copy_overlap_ns = 0;    // A copy or memset was running too.
  uint32_t streams = 0;

  // The median from one kernel to the next of its stream, where that was already queued.
  std::optional<uint64_t> usual_gap_ns;
  // The most that could be saved by launching through graphs, or by fusing the short kernels.
  uint64_t graph_saving_ns = 0;
  uint64_t fusion_saving_ns = 0;
  uint64_t short_kernels = 0;

  std::vector<Work> work;        // By start.
  std::vector<Gap> gaps;         // By falling duration.
  std::vector<GapGroup> groups;  // By falling total.
  std::vector<ClockError> clock_errors;
  uint64_t paused_ns = 0;  // Collection was paused, so nothing is known of this time.
};

struct ProcessTimeline {
  uint32_t process = 0;  // Index into Results::processes.
  uint64_t wall_ns = 0;  // What the timeline covers.
  std::vector<std::string> names;
  std::vector<HostSpan> host;  // By start.
  std::vector<GpuTimeline> gpus;
};

struct Timeline {
  std::vector<ProcessTimeline> processes;  // Those that have one.
  std::vector<Warning> warnings;           // Those that bear on the timeline.
};

}  // namespace warpline

#endif  // WARPLINE_TIMELINE_H_
