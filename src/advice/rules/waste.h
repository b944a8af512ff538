// Faults that counts show by themselves: accesses that cost more than the ideal. With samples, the
// model says what mending one is worth. Without them, it is still a finding if it is large.

#ifndef WARPLINE_ADVICE_RULES_WASTE_H_
#define WARPLINE_ADVICE_RULES_WASTE_H_

#include <string>
#include <vector>

#include "advice/speed_model.h"
#include "advice/workload.h"
#include "warpline/results.h"

namespace warpline::advice {

struct Waste {
  model::Finding finding;  // Without its speed-ups.
  Use use = Use::kCount;
  double excess = 0;  // How much of `use` the fix removes.
};

std::vector<Waste> ScatteredAccesses(const Workload& workload);
std::vector<Waste> ConflictingAccesses(const Workload& workload);

// The findings, each with the speed-up that the model expects of it.
std::vector<model::Finding> EstimateWaste(const SpeedModel& speed_model,
                                          const std::vector<Waste>& wastes);

// The kernel's large wastes, the largest first, as findings that have no estimate.
std::vector<model::Finding> FindWasteInCounts(const model::Kernel& kernel);

// The worst pattern that the line of `steps` has for one of their operations. Null if there is
// none.
const AccessPattern* PatternOf(const Workload& workload, const std::vector<const Step*>& steps);

// Ends a message: ": " and the pattern's text if it has one, and a full stop.
std::string PatternClause(const AccessPattern* pattern);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_RULES_WASTE_H_
