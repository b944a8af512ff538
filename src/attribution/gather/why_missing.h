// Works out why a kernel lacks counts or lines. Call these after the kernel was broken down.

#ifndef WARPLINE_ATTRIBUTION_GATHER_WHY_MISSING_H_
#define WARPLINE_ATTRIBUTION_GATHER_WHY_MISSING_H_

#include <optional>

#include "attribution/gather/kernel_facts.h"
#include "attribution/model/analysis.h"
#include "attribution/source/symbols.h"

namespace warpline::attribution {

// Empty if the kernel was counted. `mode_has_counts` says whether any process tried to count.
std::optional<UncountedReason> FindWhyUncounted(const model::Kernel& kernel,
                                                const KernelFacts& facts, bool mode_has_counts);

// Empty if some of the kernel's samples are on a source line.
std::optional<model::WhyNoLines> FindWhyNoLines(const model::Kernel& kernel,
                                                const KernelFacts& facts,
                                                const SamplingOutcome& sampling, Symbols& symbols);

// For Kernel::better_period.
std::optional<uint32_t> FindBetterPeriod(const model::Kernel& kernel, const KernelFacts& facts,
                                         const SamplingOutcome& sampling);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_WHY_MISSING_H_
