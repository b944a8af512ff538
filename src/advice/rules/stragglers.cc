#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {

Findings FindStragglers(const Model& model) {
  const Workload& workload = model.workload();
  if (!workload.kernel->unbalanced || !workload.occupancy || AtomicsQueue(model)) return {};
  Edit edit = model.Unchanged();
  edit.sms = workload.occupancy->busy_sms;
  return {{
      .kind = "straggler",
      .estimated_speedup = model.Speedup(edit),
      .message = absl::StrFormat(
          "A few blocks run on after the rest: on average %.0f of %.0f SMs are busy.", workload.sms,
          edit.sms),
      .fix = "Cut the work into pieces of equal size, or let blocks take pieces from a queue.",
  }};
}

}  // namespace warpline::advice
