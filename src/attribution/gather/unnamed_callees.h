#ifndef WARPLINE_ATTRIBUTION_GATHER_UNNAMED_CALLEES_H_
#define WARPLINE_ATTRIBUTION_GATHER_UNNAMED_CALLEES_H_

#include "attribution/gather/kernel_facts.h"
#include "attribution/source/symbols.h"

namespace warpline::attribution {

// If a kernel's module was loaded before sampling began, then until the kernel has been counted,
// CUPTI takes the samples of the functions that it calls in other sections (under -rdc or -G) for
// the driver's own, of which it gives only the number. This marks the kernels that may lack many,
// and takes away the samples of those whose lines would be mostly wrong. It comes after
// ShareCallees.
void AllowForUnnamedCallees(double foreign_samples, Symbols& symbols, KernelsByKey& kernels);

// CUPTI 12 names no kernel that runs only in graphs, if its code was loaded before sampling began.
// So where many samples are unnamed, such a kernel's lack of samples says nothing about its time.
void AllowForUnnamedGraphNodes(const SamplingOutcome& sampling, KernelsByKey& kernels);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_UNNAMED_CALLEES_H_
