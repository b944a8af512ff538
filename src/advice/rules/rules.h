// Each rule looks for one kind of fault, and says how its usual fix would change the kernel's load.

#ifndef WARPLINE_ADVICE_RULES_RULES_H_
#define WARPLINE_ADVICE_RULES_RULES_H_

#include <array>

#include "advice/proposals.h"
#include "advice/speed_model.h"
#include "warpline/results.h"

namespace warpline::advice {

Proposals FindUncoalescedAccesses(const SpeedModel& speed_model);
Proposals FindBankConflicts(const SpeedModel& speed_model);
Proposals FindLocalMemory(const SpeedModel& speed_model);
Proposals FindContendedAtomics(const SpeedModel& speed_model);
Proposals FindDivergence(const SpeedModel& speed_model);
Proposals FindBarrierImbalance(const SpeedModel& speed_model);
Proposals FindDoublePrecision(const SpeedModel& speed_model);
Proposals FindSlowDivision(const SpeedModel& speed_model);
Proposals FindStragglers(const SpeedModel& speed_model);
Proposals FindPredicatedWork(const SpeedModel& speed_model);
Proposals FindNarrowLoads(const SpeedModel& speed_model);
Proposals FindRereads(const SpeedModel& speed_model);
Proposals FindFewStages(const SpeedModel& speed_model);
Proposals FindStarvedTensorCores(const SpeedModel& speed_model);
Proposals FindPartialWave(const SpeedModel& speed_model);
Proposals FindSmallLaunch(const SpeedModel& speed_model);
Proposals FindLowOccupancy(const SpeedModel& speed_model);

inline constexpr std::array kRules{
    FindUncoalescedAccesses, FindBankConflicts,      FindLocalMemory,     FindContendedAtomics,
    FindDivergence,          FindBarrierImbalance,   FindDoublePrecision, FindSlowDivision,
    FindStragglers,          FindPredicatedWork,     FindNarrowLoads,     FindRereads,
    FindFewStages,           FindStarvedTensorCores,
};
// These judge a launch's configuration, and so are applied to each shape.
inline constexpr std::array kShapeRules{FindSmallLaunch, FindLowOccupancy, FindPartialWave};

// Whether atomics on global memory are the likely cause of the kernel's time. Idle SMs and long
// waits for other loads are then their effect.
bool AtomicsQueue(const SpeedModel& speed_model);

// The share of the sectors that loads need which were read before: by the same block if `first` is
// Reach::fresh, and by any if it is Reach::distinct. It is 0 if that is unknown.
double RereadShare(const Workload& workload, double Reach::*first);
inline constexpr double kMostlyReread = 0.65;

// Whether it waits for each tile of data with no later one under way.
bool HasOneStage(const Workload& workload);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_RULES_RULES_H_
