#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_REUSE_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_REUSE_H_

#include <span>

#include "attribution/breakdown/section.h"
#include "attribution/model/analysis.h"

namespace warpline::attribution {

// Sets Kernel::reuse from the emulated counts. `sections` are in the order of Kernel::functions.
void FindReuse(std::span<const Section* const> sections, model::Kernel& kernel);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_REUSE_H_
