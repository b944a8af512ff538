// Divides the time of lines and kernels by what their warps were waiting on.

#ifndef WARPLINE_ATTRIBUTION_PROJECTION_WAITING_H_
#define WARPLINE_ATTRIBUTION_PROJECTION_WAITING_H_

#include "attribution/model/analysis.h"
#include "warpline/results.h"

namespace warpline::attribution {

// Sets Kernel::waiting, Line::waiting and Line::caused_waiting of `result`, which has the lines of
// `kernel`.
void DescribeWaiting(const model::Kernel& kernel, const model::StallNames& names, Kernel& result);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_PROJECTION_WAITING_H_
