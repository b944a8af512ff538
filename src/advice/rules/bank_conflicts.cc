#include <algorithm>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"
#include "advice/rules/waste.h"

namespace warpline::advice {
namespace {

Fix ConflictFix(bool atomics, const AccessPattern* pattern) {
  if (atomics) return Fix::kCombineInWarp;
  return pattern != nullptr && pattern->padded_row_bytes > 0 ? Fix::kPadRowsAsSaid : Fix::kPadRows;
}

}  // namespace

std::vector<Waste> ConflictingAccesses(const Workload& workload) {
  std::vector<Waste> wastes;
  for (const bool atomics : {false, true}) {
    const auto conflicts = [atomics](const Step& step) {
      return step.excess_wavefronts > 0 &&
             atomics == (step.operation() == Operation::kSharedAtomic);
    };
    for (const auto& [line, steps] : workload.ByLine(conflicts)) {
      const Load load = TotalLoad(steps);
      double excess = 0;
      for (const Step* step : steps) excess += step->excess_wavefronts;
      const double wavefronts = load[Use::kSharedWavefronts];
      const AccessPattern* pattern = PatternOf(workload, steps);
      // An execution in which no thread is on makes no access.
      const double accesses = std::min(load[Use::kInstructions], wavefronts - excess);
      const Proposal proposal{
          .kind = atomics ? "contended_atomic" : "bank_conflict",
          .line = line,
          .message = absl::StrFormat(
              "%s take %.3g passes through shared memory where %.3g would do%s",
              atomics ? "Atomics that collide" : "Accesses with bank conflicts",
              wavefronts / accesses, (wavefronts - excess) / accesses, PatternClause(pattern)),
          .fix = ConflictFix(atomics, pattern),
      };
      Load saved;
      saved[Use::kSharedWavefronts] = excess;
      wastes.push_back({proposal, saved, excess});
    }
  }
  return wastes;
}

Proposals FindBankConflicts(const SpeedModel& speed_model) {
  return ProposeFixes(speed_model, ConflictingAccesses(speed_model.workload()));
}

}  // namespace warpline::advice
