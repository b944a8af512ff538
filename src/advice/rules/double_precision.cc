// Double precision is taken to be unintended on a line that also converts between float and double,
// and throughout a kernel that converts floats and keeps no double in memory.

#include <algorithm>

#include "advice/rules/rules.h"

namespace warpline::advice {
namespace {

bool IsDouble(const Step& step) { return step.operation() == Operation::kFloat64; }
bool Converts(const Step& step) { return step.instruction->opcode == "F2F"; }

bool KeepsOnlyFloats(const Workload& workload) {
  const auto may_move_doubles = [](const Step& step) {
    return IsGlobal(step.operation()) && step.executed() > 0 &&
           (step.instruction->access_bytes == 0 || step.instruction->access_bytes > 4);
  };
  return !workload.ByLine(Converts).empty() &&
         std::ranges::none_of(workload.steps, may_move_doubles);
}

}  // namespace

Proposals FindDoublePrecision(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  const bool only_floats = KeepsOnlyFloats(workload);
  Proposals proposals;
  for (const auto& [line, steps] :
       workload.ByLine([](const Step& step) { return IsArithmetic(step.operation()); })) {
    Load doubles;
    Load conversions;
    Load rest;
    int places = 0;
    for (const Step* step : steps) {
      (IsDouble(*step) ? doubles : Converts(*step) ? conversions : rest).Add(step->load);
      places += IsDouble(*step) ? 1 : 0;
    }
    if (places == 0 || (conversions[Use::kInstructions] == 0 && !only_floats)) continue;

    // So many come from a function such as exp or pow. Its version for floats has fewer terms, and
    // needs no moves for their constants.
    constexpr int kPlacesOfAFunction = 12;
    const bool function =
        places >= kPlacesOfAFunction && rest[Use::kInstructions] > doubles[Use::kInstructions];
    const double kept = function ? 0.5 : 1;
    Load singles = LoadOf(Operation::kFloat32, kept * doubles[Use::kInstructions]);
    singles[Use::kWorkSamples] = kept * doubles[Use::kWorkSamples];
    Edit edit = speed_model.Unchanged();
    edit.load.Add(doubles, -1);
    edit.load.Add(conversions, -1);
    edit.load.Add(rest, function ? -2.0 / 3 : 0);
    edit.load.Add(singles);
    proposals.push_back({.kind = "double_precision",
                         .line = line,
                         .message = "Floats are computed in double precision.",
                         .fix = Fix::kSinglePrecision,
                         .edit = edit});
  }
  return proposals;
}

}  // namespace warpline::advice
