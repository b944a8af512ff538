// Finds the waits for tensor cores and mbarriers.
//
// The hardware reports these as waits at a barrier or for global memory, so only the instruction
// tells them apart. The compiler writes a wait for an mbarrier as a test and a branch, and puts the
// loop that tries again at the end of the function, often under another line. Emulation says which
// instructions signal the mbarriers that are tested.

#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_ASYNC_WAITS_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_ASYNC_WAITS_H_

#include "attribution/breakdown/section.h"

namespace warpline::attribution {

// Fills in the section's `async_waits`, and gives their samples the reason of each.
void FindAsyncWaits(Section& section);

// As in model::Kernel::pipeline_stages.
uint32_t PipelineStages(const Section& section);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_ASYNC_WAITS_H_
