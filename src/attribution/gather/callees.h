#ifndef WARPLINE_ATTRIBUTION_GATHER_CALLEES_H_
#define WARPLINE_ATTRIBUTION_GATHER_CALLEES_H_

#include "attribution/gather/kernel_facts.h"
#include "attribution/source/symbols.h"

namespace warpline::attribution {

// A sample in a function with a section of its own (under -rdc or -G) does not say which kernel
// called it. This shares the samples and busy time of each of `callees` among the kernels that may
// have. One that no kernel can have called joins `kernels`, so that nothing leaves the totals.
void ShareCallees(KernelsByKey&& callees, Symbols& symbols, KernelsByKey& kernels);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_CALLEES_H_
