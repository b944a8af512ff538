#ifndef WARPLINE_ATTRIBUTION_COST_H_
#define WARPLINE_ATTRIBUTION_COST_H_

#include <set>
#include <string>
#include <vector>

#include "attribution/apportion.h"
#include "recording/recording.h"
#include "warpline/results.h"

// Arithmetic on Costs. Until RankStalls is called, a Cost's stalls are in the order of their names.

namespace warpline::attribution {

// Zero for each metric that was collected. Empty without those that every chip has.
std::optional<Counts> ZeroCounts(const std::set<std::string>& metrics);

// One Instruction, with only `pc` and `cost`, for each pc that was sampled or counted, by pc.
// Either pointer may be null.
std::vector<Instruction> CostsByPc(const recording::FunctionSamples* samples,
                                   const recording::FunctionCounts* counts,
                                   const std::optional<Counts>& zero);

void AddCost(Cost& into, const Cost& part);

// Moves a portion of the samples and counts out of `from`.
Cost TakeCost(Cost& from, Portion& portion);

// Whether there is neither a sample nor a count.
bool IsEmpty(const Cost& cost);

void RankStalls(Cost& cost);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_COST_H_
