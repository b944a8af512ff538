#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_H_

#include "attribution/kernel_facts.h"
#include "attribution/source_files.h"
#include "attribution/symbols.h"
#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::attribution {

// Shares kernel.cost.time_ns among the kernel's instructions, lines and call sites, and fills in
// those lists, `functions` and the rest of `cost`.
void BreakDown(const recording::FunctionKey& key, const KernelFacts& facts, InlineView view,
               Symbols& symbols, SourceFiles& files, Kernel& kernel);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_H_
