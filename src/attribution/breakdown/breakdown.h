#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_BREAKDOWN_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_BREAKDOWN_H_

#include "attribution/gather/kernel_facts.h"
#include "attribution/model/analysis.h"
#include "attribution/source/source_files.h"
#include "attribution/source/symbols.h"
#include "warpline/options.h"

namespace warpline::attribution {

// What the kernels of one recording share while they are broken down.
struct BreakdownInputs {
  InlineView view;
  const model::StallNames& stall_names;
  Symbols& symbols;
  SourceFiles& files;
};

// Shares `kernel.time_ns` among the kernel's instructions by their samples, and sums those into its
// lines and its cost. This fills in all of `kernel` that follows from its code, samples and counts.
void BreakDown(const recording::FunctionKey& key, const KernelFacts& facts,
               const BreakdownInputs& inputs, model::Kernel& kernel);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_BREAKDOWN_H_
