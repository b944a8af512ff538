#ifndef WARPLINE_ATTRIBUTION_TIMELINE_TRACE_H_
#define WARPLINE_ATTRIBUTION_TIMELINE_TRACE_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "recording/recording.h"
#include "warpline/results.h"
#include "warpline/timeline.h"

namespace warpline::attribution {

// Work on a GPU, with what the analysis learns of it.
struct TracedWork {
  // Work in another stream that it had been told to wait for.
  struct Awaited {
    uint64_t end_ns = 0;
    uint32_t name = 0;
    uint16_t gpu = 0;
  };
  Work work;
  uint16_t gpu = 0;
  bool may_overlap_previous = false;
  std::optional<Awaited> awaited;
  uint32_t syncs_before = 0;  // How often the host had waited for a GPU when it was issued.
  // By ClockError::Kind: how far its recorded times are from possible.
  std::array<uint64_t, 3> clock_error_ns{};
};

// A call that orders work: it records an event, or makes a stream or the host wait.
struct Ordering {
  recording::Activity::Kind kind = recording::Activity::Kind::kSyncDevice;
  uint32_t call = 0;  // Index into ProcessTimeline::host.
  uint16_t gpu = 0;
  uint32_t stream = 0;
  uint32_t event = 0;
};

struct Pause {
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
};

// How much of the time from `begin_ns` to `end_ns` lies in `pauses`, which are by start.
uint64_t PausedWithin(std::span<const Pause> pauses, uint64_t begin_ns, uint64_t end_ns);

// The activities of one process, joined to their calls and on the timeline's clock.
struct Trace {
  ProcessTimeline timeline;      // With `names` and `host`.
  std::vector<TracedWork> work;  // By recorded start.
  std::vector<Ordering> orderings;
  std::vector<Pause> pauses;  // By start.
  std::vector<bool> copying;  // By name: a call that copies or sets memory.
  uint64_t end_ns = 0;        // Of collection.
};

// Finds kernels by mangled name. A name that several share has none.
using KernelIndex = std::map<std::string_view, std::optional<uint32_t>>;

Trace ReadTrace(const recording::Process& process, const Results& results,
                const KernelIndex& kernels);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_TIMELINE_TRACE_H_
