#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_ROLES_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_ROLES_H_

#include <span>

#include "attribution/breakdown/section.h"
#include "attribution/model/analysis.h"

namespace warpline::attribution {

// Sets Kernel::roles, if groups of a block's warps run different code for most of their time.
// `sections` are in the order of Kernel::functions.
void FindRoles(std::span<const Section* const> sections, model::Kernel& kernel);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_ROLES_H_
