#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {

Proposals FindStragglers(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  if (!workload.kernel->unbalanced || !workload.occupancy || AtomicsQueue(speed_model)) return {};
  // A last wave that is partly empty may be all there is to it.
  if (workload.sms * LastWaveCost(*workload.occupancy) > 0.8 * workload.occupancy->busy_sms)
    return {};
  Edit edit = speed_model.Unchanged();
  edit.sms = workload.occupancy->busy_sms;
  return {{
      .kind = "straggler",
      .message = absl::StrFormat(
          "A few blocks run on after the rest: on average %.0f of %.0f SMs %s busy.", workload.sms,
          edit.sms, workload.sms < 1.5 ? "is" : "are"),
      .fix = Fix::kEvenPieces,
      .edit = edit,
  }};
}

}  // namespace warpline::advice
