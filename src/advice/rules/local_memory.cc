#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {

// An array or a spill stays in local memory until all its uses are gone, so one finding stands for
// all the lines of each kind.
Findings FindLocalMemory(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  Findings findings;
  for (const bool spills : {false, true}) {
    const auto local = [spills](const Step& step) {
      return IsLocal(step.operation()) && step.instruction->spill == spills;
    };
    Load total;
    std::optional<uint32_t> busiest_line;
    double most = 0;
    for (const auto& [line, steps] : workload.ByLine(local)) {
      const Load load = TotalLoad(steps);
      total.Add(load);
      if (load[Use::kInstructions] > most) {
        most = load[Use::kInstructions];
        busiest_line = line;
      }
    }
    if (!busiest_line) continue;

    Edit edit = speed_model.Unchanged();
    edit.load.Add(total, -1);
    model::Finding finding{.estimated_speedup = speed_model.Speedup(edit)};
    const std::string share =
        absl::StrFormat("%.0f%% of instructions",
                        100 * total[Use::kInstructions] / workload.load[Use::kInstructions]);
    if (spills) {
      finding.kind = "register_spill";
      finding.message = "Registers spill to local memory, which takes " + share + ".";
      finding.fix =
          "Allow more registers (__launch_bounds__, -maxrregcount), or keep fewer values live.";
    } else {
      finding.kind = "local_array";
      finding.line = busiest_line;
      finding.message = "An array lives in local memory, which takes " + share + ".";
      finding.fix =
          "Index it with constants alone, in unrolled loops, so that it stays in registers; or "
          "move it to shared memory.";
    }
    findings.push_back(finding);
  }
  return findings;
}

}  // namespace warpline::advice
