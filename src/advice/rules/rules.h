// Each rule looks for one kind of fault, says how its usual fix would change the kernel's load, and
// asks the model what that is worth. Advise drops the findings that are worth too little.

#ifndef WARPLINE_ADVICE_RULES_RULES_H_
#define WARPLINE_ADVICE_RULES_RULES_H_

#include <array>
#include <vector>

#include "advice/model.h"
#include "warpline/results.h"

namespace warpline::advice {

using Findings = std::vector<Finding>;

Findings FindUncoalescedAccesses(const Model& model);
Findings FindBankConflicts(const Model& model);
Findings FindLocalMemory(const Model& model);
Findings FindContendedAtomics(const Model& model);
Findings FindDivergence(const Model& model);
Findings FindBarrierImbalance(const Model& model);
Findings FindDoublePrecision(const Model& model);
Findings FindSlowDivision(const Model& model);
Findings FindStragglers(const Model& model);
Findings FindSmallLaunch(const Model& model);
Findings FindLowOccupancy(const Model& model);

inline constexpr std::array kRules{
    FindUncoalescedAccesses, FindBankConflicts,    FindLocalMemory,     FindContendedAtomics,
    FindDivergence,          FindBarrierImbalance, FindDoublePrecision, FindSlowDivision,
    FindStragglers,          FindSmallLaunch,      FindLowOccupancy,
};

// Whether atomics on global memory are the likely cause of the kernel's time. Idle SMs and long
// waits for other loads are then their effect.
bool AtomicsQueue(const Model& model);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_RULES_RULES_H_
