// The GPU has no divider. The compiler writes a division out in one of three ways, each of which
// has a telltale instruction.

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {
namespace {

// Instructions, as nvcc 13 writes them.
constexpr double kExactFloatDivision = 10;
constexpr double kApproximateFloatDivision = 4;
constexpr double kIntegerDivision = 20;
constexpr double kDivisionByConstant = 4;
constexpr double kWideDivisionByConstant = 12;

bool InDivisionHelper(const Step& step) {
  const std::string_view helper = step.instruction->helper;
  return helper.find("div") != helper.npos || helper.find("rem") != helper.npos;
}

struct Divisions {
  double floats = 0;
  double integers = 0;
  double calls = 0;
  Load in_helpers;
  Load in_line;  // All the line's arithmetic, the divisions' among it.
};

Divisions DivisionsIn(const std::vector<const Step*>& steps) {
  Divisions found;
  double to_float = 0;
  double reciprocals = 0;
  double to_integer = 0;
  for (const Step* step : steps) {
    if (InDivisionHelper(*step)) {
      found.in_helpers.Add(step->load);
      found.calls = std::max(found.calls, step->executed());
      continue;
    }
    found.in_line.Add(step->load);
    const std::string_view opcode = step->instruction->opcode;
    if (opcode == "FCHK") found.floats += step->executed();
    if (opcode == "I2F") to_float += step->executed();
    if (opcode == "MUFU") reciprocals += step->executed();
    if (opcode == "F2I") to_integer += step->executed();
  }
  found.integers = std::min(
      {to_float, reciprocals, to_integer, found.in_line[Use::kInstructions] / kIntegerDivision});
  return found;
}

}  // namespace

Proposals FindSlowDivision(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  Proposals proposals;
  for (const auto& [line, steps] :
       workload.ByLine([](const Step& step) { return IsArithmetic(step.operation()); })) {
    const Divisions found = DivisionsIn(steps);
    const double inline_cost =
        found.floats * kExactFloatDivision + found.integers * kIntegerDivision;
    const double cost = inline_cost + found.in_helpers[Use::kInstructions];
    if (cost == 0) continue;

    const double in_line = found.in_line[Use::kInstructions];
    const double saved = found.floats * (kExactFloatDivision - kApproximateFloatDivision) +
                         found.integers * (kIntegerDivision - kDivisionByConstant);
    Load removed = found.in_helpers;
    removed.Add(found.in_line, std::min(1.0, Share(saved, in_line)));
    // An approximate division loses its range check and keeps its reciprocal. One by a constant
    // needs neither a reciprocal nor the two conversions.
    removed[Use::kSpecial] = found.in_helpers[Use::kSpecial] + found.floats + 3 * found.integers;
    Edit edit = speed_model.Unchanged();
    edit.load.Add(removed, -1);
    edit.load.Add(LoadOf(Operation::kIntegerMultiply, found.calls * kWideDivisionByConstant));

    const bool floats = found.floats > 0;
    proposals.push_back({
        .kind = "slow_division",
        .line = line,
        .message = absl::StrFormat("Division takes %.0f%% of instructions.",
                                   100 * std::min(1.0, cost / workload.load[Use::kInstructions])),
        .fix = floats ? Fix::kReciprocal : Fix::kConstantDivisor,
        .edit = edit,
    });
  }
  return proposals;
}

}  // namespace warpline::advice
