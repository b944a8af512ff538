#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_DEPENDENCE_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_DEPENDENCE_H_

#include "attribution/breakdown/placement.h"

namespace warpline::attribution {

// Sets `depends_on` for each line that has an instruction whose counts emulation left unknown.
void FindDependences(Placement& placement);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_DEPENDENCE_H_
