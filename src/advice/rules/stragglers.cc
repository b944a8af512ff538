#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {

Findings FindStragglers(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  if (!workload.kernel->unbalanced || !workload.occupancy || AtomicsQueue(speed_model)) return {};
  Edit edit = speed_model.Unchanged();
  edit.sms = workload.occupancy->busy_sms;
  return {{
      .kind = "straggler",
      .estimated_speedup = speed_model.Speedup(edit),
      .message = absl::StrFormat(
          "A few blocks run on after the rest: on average %.0f of %.0f SMs are busy.", workload.sms,
          edit.sms),
      .fix = "Cut the work into pieces of equal size, or let blocks take pieces from a queue.",
  }};
}

}  // namespace warpline::advice
