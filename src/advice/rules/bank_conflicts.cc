#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"
#include "advice/rules/waste.h"

namespace warpline::advice {
namespace {

const char* ConflictFix(bool atomics, const AccessPattern* pattern) {
  if (atomics) return "Combine a warp's values first, or give each lane a copy of its own.";
  return pattern != nullptr && pattern->padded_row_bytes > 0
             ? "Pad each row to that length, or permute the columns (column ^ row)."
             : "Pad each row by one element, or permute the columns (column ^ row).";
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
      const model::Finding finding{
          .kind = atomics ? "contended_atomic" : "bank_conflict",
          .line = line,
          .message = absl::StrFormat(
              "%s take %.3g passes through shared memory where %.3g would do%s",
              atomics ? "Atomics that collide" : "Accesses with bank conflicts",
              wavefronts / load[Use::kInstructions],
              (wavefronts - excess) / load[Use::kInstructions], PatternClause(pattern)),
          .fix = ConflictFix(atomics, pattern),
      };
      wastes.push_back({finding, Use::kSharedWavefronts, excess});
    }
  }
  return wastes;
}

Findings FindBankConflicts(const SpeedModel& speed_model) {
  return EstimateWaste(speed_model, ConflictingAccesses(speed_model.workload()));
}

}  // namespace warpline::advice
