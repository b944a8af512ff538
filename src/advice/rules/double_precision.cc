// Double precision is taken to be unintended on a line that also converts between float and double.

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {

Findings FindDoublePrecision(const SpeedModel& speed_model) {
  const auto wide = [](const Step& step) {
    return step.operation() == Operation::kFloat64 || step.instruction->opcode == "F2F";
  };
  Findings findings;
  for (const auto& [line, steps] : speed_model.workload().ByLine(wide)) {
    const Load load = TotalLoad(steps);
    const double doubles = load[Use::kFloat64];
    const double conversions = load[Use::kInstructions] - doubles;
    if (doubles == 0 || conversions == 0) continue;
    Load singles = LoadOf(Operation::kFloat32, doubles);
    singles[Use::kWorkSamples] = load[Use::kWorkSamples] * doubles / load[Use::kInstructions];
    Edit edit = speed_model.Unchanged();
    edit.load.Add(load, -1);
    edit.load.Add(singles);
    findings.push_back({
        .kind = "double_precision",
        .line = line,
        .estimated_speedup = speed_model.Speedup(edit),
        .message = absl::StrFormat(
            "Floats are computed in double precision, with %.2g conversions for each operation.",
            conversions / doubles),
        .fix = "If single precision will do, write constants as 0.5f and call expf, sqrtf and "
               "their kin.",
    });
  }
  return findings;
}

}  // namespace warpline::advice
