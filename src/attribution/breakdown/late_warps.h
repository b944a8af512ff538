#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_LATE_WARPS_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_LATE_WARPS_H_

#include <span>

#include "attribution/breakdown/placement.h"

namespace warpline::attribution {

// Moves each wait for other warps to what those warps were doing. For a barrier that is the code
// since the barrier before, and for an mbarrier the code of the warps that arrive at it. `followed`
// are the waits that have been moved already.
void BlameLateWarps(Placement& placement, std::span<const model::Wait> followed);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_LATE_WARPS_H_
