// Keeps time from being counted twice where one grid waits for another, or launches another.

#ifndef WARPLINE_ATTRIBUTION_GATHER_DEPENDENT_GRIDS_H_
#define WARPLINE_ATTRIBUTION_GATHER_DEPENDENT_GRIDS_H_

#include <vector>

#include "attribution/gather/kernel_facts.h"
#include "attribution/source/symbols.h"
#include "recording/recording.h"

namespace warpline::attribution {

// With programmatic dependent launch, a kernel starts early and waits for the grid ahead of it. Its
// waiting warps draw samples that the other kernel would have had. This takes those samples from
// the waiter, gives their cycles to the kernels that let others start early, and leaves the overlap
// out of the waiter's traced time.
void TakeOutGridWaits(const std::vector<const recording::Process*>& processes, Symbols& symbols,
                      KernelsByKey& kernels);

// Sets Run::has_children.
void MarkParents(Symbols& symbols, KernelsByKey& kernels);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_DEPENDENT_GRIDS_H_
