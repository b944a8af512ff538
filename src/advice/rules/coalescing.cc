#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"
#include "advice/rules/waste.h"

namespace warpline::advice {

std::vector<Waste> ScatteredAccesses(const Workload& workload) {
  std::vector<Waste> wastes;
  for (const bool stores : {false, true}) {
    const Operation operation = stores ? Operation::kGlobalStore : Operation::kGlobalLoad;
    const Use needed = stores ? Use::kWriteSectors : Use::kReadSectors;
    const Use excess = stores ? Use::kExcessWriteSectors : Use::kExcessReadSectors;
    // A run of addresses that is merely misaligned touches one sector more.
    const auto scattered = [&](const Step& step) {
      return step.operation() == operation && step.load[excess] > step.executed();
    };
    for (const auto& [line, steps] : workload.ByLine(scattered)) {
      const Load load = TotalLoad(steps);
      const model::Finding finding{
          .kind = stores ? "uncoalesced_store" : "uncoalesced_load",
          .line = line,
          .message = absl::StrFormat(
              "%s touch %.3g sectors a request where %.3g would do%s", stores ? "Stores" : "Loads",
              (load[needed] + load[excess]) / load[Use::kInstructions],
              load[needed] / load[Use::kInstructions], PatternClause(PatternOf(workload, steps))),
          .fix =
              "Let neighbouring threads use neighbouring addresses: swap the indices, keep each "
              "field in an array of its own, or go through a tile in shared memory.",
      };
      wastes.push_back({finding, excess, load[excess]});
    }
  }
  return wastes;
}

Findings FindUncoalescedAccesses(const SpeedModel& speed_model) {
  // What less traffic is worth depends on all the rest of it.
  if (!speed_model.workload().counted) return {};
  return EstimateWaste(speed_model, ScatteredAccesses(speed_model.workload()));
}

}  // namespace warpline::advice
