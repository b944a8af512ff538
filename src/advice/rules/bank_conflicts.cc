#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {

Findings FindBankConflicts(const Model& model) {
  Findings findings;
  for (const bool atomics : {false, true}) {
    const auto conflicts = [atomics](const Step& step) {
      return step.excess_wavefronts > 0 &&
             atomics == (step.operation() == Operation::kSharedAtomic);
    };
    for (const auto& [line, steps] : model.workload().ByLine(conflicts)) {
      const Load load = TotalLoad(steps);
      double excess = 0;
      for (const Step* step : steps) excess += step->excess_wavefronts;
      Edit edit = model.Unchanged();
      edit.load[Use::kSharedWavefronts] -= excess;
      const double wavefronts = load[Use::kSharedWavefronts];
      findings.push_back({
          .kind = atomics ? "contended_atomic" : "bank_conflict",
          .line = line,
          .estimated_speedup = model.Speedup(edit),
          .message =
              absl::StrFormat("%s take %.3g passes through shared memory where %.3g would do.",
                              atomics ? "Atomics that collide" : "Accesses with bank conflicts",
                              wavefronts / load[Use::kInstructions],
                              (wavefronts - excess) / load[Use::kInstructions]),
          .fix = atomics ? "Combine a warp's values first, or give each lane a copy of its own."
                         : "Pad each row by one element, or permute the columns (column ^ row).",
      });
    }
  }
  return findings;
}

}  // namespace warpline::advice
