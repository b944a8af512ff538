#include <algorithm>
#include <optional>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {

// An array or a spill stays in local memory until all its uses are gone, so one finding stands for
// all the lines of each kind.
Proposals FindLocalMemory(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  Proposals proposals;
  for (const bool spills : {false, true}) {
    const StepsByLine lines = workload.ByLine([spills](const Step& step) {
      return IsLocal(step.operation()) && step.instruction->spill == spills;
    });
    const Load total = TotalLoad(lines);
    const double percent = 100 * total[Use::kInstructions] / workload.load[Use::kInstructions];
    if (!(percent >= 0.5)) continue;
    Edit edit = speed_model.Unchanged();
    edit.load.Add(total, -1);
    proposals.push_back({
        .kind = spills ? "register_spill" : "local_array",
        .line = spills ? std::nullopt : BusiestLine(lines, Use::kInstructions),
        .message = absl::StrFormat(
            "%s local memory, and accessing it takes %.0f%% of instructions.",
            spills ? "Registers spill to" : "An array lives in", std::max(1.0, percent)),
        .fix = spills ? Fix::kAllowRegisters : Fix::kIndexWithConstants,
        .edit = edit,
    });
    // With unknown addresses, the model takes memory to be at its limit whatever is removed. And
    // spills keep asynchronous products from overlapping, which it does not follow.
    constexpr double kPlainFault = 10;
    if ((!workload.counted || workload.asynchronous_tensor) && percent >= kPlainFault)
      proposals.back().edit.reset();
  }
  return proposals;
}

}  // namespace warpline::advice
