#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {

Findings FindUncoalescedAccesses(const Model& model) {
  Findings findings;
  for (const bool stores : {false, true}) {
    const Operation operation = stores ? Operation::kGlobalStore : Operation::kGlobalLoad;
    const Use needed = stores ? Use::kWriteSectors : Use::kReadSectors;
    const Use excess = stores ? Use::kExcessWriteSectors : Use::kExcessReadSectors;
    // A run of addresses that is merely misaligned touches one sector more.
    const auto scattered = [&](const Step& step) {
      return step.operation() == operation && step.load[excess] > step.executed();
    };
    for (const auto& [line, steps] : model.workload().ByLine(scattered)) {
      const Load load = TotalLoad(steps);
      Edit edit = model.Unchanged();
      edit.load[excess] -= load[excess];
      findings.push_back({
          .kind = stores ? "uncoalesced_store" : "uncoalesced_load",
          .line = line,
          .estimated_speedup = model.Speedup(edit),
          .message = absl::StrFormat("%s touch %.3g sectors a request where %.3g would do.",
                                     stores ? "Stores" : "Loads",
                                     (load[needed] + load[excess]) / load[Use::kInstructions],
                                     load[needed] / load[Use::kInstructions]),
          .fix = "Let neighbouring threads use neighbouring addresses: swap the indices, keep each "
                 "field in an array of its own, or go through a tile in shared memory.",
      });
    }
  }
  return findings;
}

}  // namespace warpline::advice
