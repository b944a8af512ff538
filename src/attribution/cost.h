#ifndef WARPLINE_ATTRIBUTION_COST_H_
#define WARPLINE_ATTRIBUTION_COST_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "attribution/apportion.h"
#include "attribution/sample_weights.h"
#include "recording/recording.h"
#include "symbolize/cubin.h"
#include "warpline/results.h"

// Arithmetic on Costs. Until RankStalls is called, a Cost's stalls are in the order of their names.

namespace warpline::attribution {

// Zero for each metric that was collected. Empty without those that every chip has.
std::optional<Counts> ZeroCounts(const std::set<std::string>& metrics);

// What a recording says of the instructions of one function. Any pointer may be null.
struct FunctionFacts {
  std::vector<SampleSet> samples;
  const recording::FunctionCounts* counts = nullptr;
  const std::map<uint32_t, recording::UnknownCounts>* unknown = nullptr;
};

// One Instruction, with only `pc` and `cost`, for each pc that `facts` mention, by pc. The counts
// that `facts.unknown` names are still to be removed, with Forget.
std::vector<Instruction> CostsByPc(const FunctionFacts& facts, const std::optional<Counts>& zero,
                                   SampleWeights& weights);

// Makes `parts` (see recording::UnknownCounts) of an instruction's counts unknown. `decoded` tells
// which memory it uses, and may be null.
void Forget(uint8_t parts, const symbolize::DecodedInstruction* decoded, Cost& cost);

// How often warps executed an instruction with a thread on. Empty if that is unknown.
std::optional<uint64_t> EffectiveExecutions(const Cost& cost);

// A count that is unknown in either is unknown in the sum, so start a sum from ZeroCounts.
void AddCost(Cost& into, const Cost& part);

// Moves a portion of the samples and counts out of `from`.
Cost TakeCost(Cost& from, Portion& portion);

// Whether there is neither a sample nor a count.
bool IsEmpty(const Cost& cost);

void RankStalls(Cost& cost);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_COST_H_
