#ifndef WARPLINE_ATTRIBUTION_TIMELINE_GAPS_H_
#define WARPLINE_ATTRIBUTION_TIMELINE_GAPS_H_

#include <span>

#include "attribution/timeline/host_threads.h"
#include "attribution/timeline/trace.h"

namespace warpline::attribution {

// Fills in the gaps, their groups, the usual gap and the savings of one GPU. `work` is that GPU's,
// by start.
void FindGaps(std::span<const TracedWork> work, std::span<const HostSpan> host,
              const HostThreads& threads, std::span<const Pause> pauses, GpuTimeline& gpu);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_TIMELINE_GAPS_H_
