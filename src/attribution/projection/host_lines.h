#ifndef WARPLINE_ATTRIBUTION_PROJECTION_HOST_LINES_H_
#define WARPLINE_ATTRIBUTION_PROJECTION_HOST_LINES_H_

#include "warpline/results.h"

namespace warpline::attribution {

// Totals the kernels' callers by host line and by range. A kernel that has very many callers then
// keeps only the outer ranges of its lesser ones, which makes them few.
void TotalCallers(Results& results);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_PROJECTION_HOST_LINES_H_
