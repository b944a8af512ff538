#ifndef WARPLINE_ATTRIBUTION_TIMELINE_ORDER_H_
#define WARPLINE_ATTRIBUTION_TIMELINE_ORDER_H_

#include <cstdint>

#include "attribution/timeline/trace.h"

namespace warpline::attribution {

// Smaller contradictions are within what the clocks resolve: between two times of a GPU, and
// between a GPU's time and the host's.
inline constexpr uint64_t kGpuClockSlackNs = 1'000;
inline constexpr uint64_t kHostClockSlackNs = 5'000;

// Replays the host's calls to learn what each piece of work had to come after. Where the recorded
// times say otherwise, it notes the error and moves the work later, so that it overlaps nothing
// that it cannot have overlapped. Afterwards trace.work may no longer be sorted.
void EnforceOrder(Trace& trace);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_TIMELINE_ORDER_H_
