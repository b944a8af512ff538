// Each rule looks for one kind of fault, says how its usual fix would change the kernel's load, and
// asks the model what that is worth. Advise drops the findings that are worth too little.

#ifndef WARPLINE_ADVICE_RULES_RULES_H_
#define WARPLINE_ADVICE_RULES_RULES_H_

#include <array>
#include <vector>

#include "advice/speed_model.h"
#include "warpline/results.h"

namespace warpline::advice {

using Findings = std::vector<model::Finding>;

Findings FindUncoalescedAccesses(const SpeedModel& speed_model);
Findings FindBankConflicts(const SpeedModel& speed_model);
Findings FindLocalMemory(const SpeedModel& speed_model);
Findings FindContendedAtomics(const SpeedModel& speed_model);
Findings FindDivergence(const SpeedModel& speed_model);
Findings FindBarrierImbalance(const SpeedModel& speed_model);
Findings FindDoublePrecision(const SpeedModel& speed_model);
Findings FindSlowDivision(const SpeedModel& speed_model);
Findings FindStragglers(const SpeedModel& speed_model);
Findings FindSmallLaunch(const SpeedModel& speed_model);
Findings FindLowOccupancy(const SpeedModel& speed_model);

inline constexpr std::array kRules{
    FindUncoalescedAccesses, FindBankConflicts, FindLocalMemory,
    FindContendedAtomics,    FindDivergence,    FindBarrierImbalance,
    FindDoublePrecision,     FindSlowDivision,  FindStragglers,
};
// These judge a launch's configuration, and so are applied to each shape.
inline constexpr std::array kShapeRules{FindSmallLaunch, FindLowOccupancy};

// Whether atomics on global memory are the likely cause of the kernel's time. Idle SMs and long
// waits for other loads are then their effect.
bool AtomicsQueue(const SpeedModel& speed_model);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_RULES_RULES_H_
