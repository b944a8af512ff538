// Faults that counts show by themselves: accesses that cost more than the ideal. With samples, the
// model says what mending one is worth. Without them, it is still a finding if it is large.

#ifndef WARPLINE_ADVICE_RULES_WASTE_H_
#define WARPLINE_ADVICE_RULES_WASTE_H_

#include <string>
#include <vector>

#include "advice/proposals.h"
#include "advice/speed_model.h"
#include "advice/workload.h"
#include "warpline/results.h"

namespace warpline::advice {

struct Waste {
  Proposal proposal;  // Without its edit.
  Load saved;         // By its fix.
  double excess = 0;  // The sectors or wavefronts among that.
};

std::vector<Waste> ScatteredAccesses(const Workload& workload);
std::vector<Waste> ConflictingAccesses(const Workload& workload);

// The proposals, each with its edit.
Proposals ProposeFixes(const SpeedModel& speed_model, const std::vector<Waste>& wastes);

// The kernel's large wastes, the largest first, with no edit.
Proposals FindWasteInCounts(const model::Kernel& kernel);

// The worst pattern that the line of `steps` has for one of their operations. Null if there is
// none.
const AccessPattern* PatternOf(const Workload& workload, const std::vector<const Step*>& steps);

// Ends a message: ": " and the pattern's text if it has one, and a full stop.
std::string PatternClause(const AccessPattern* pattern);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_RULES_WASTE_H_
