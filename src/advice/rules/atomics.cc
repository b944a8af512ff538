// Addresses are not recorded, so contention is inferred: no resource is at its limit, warps wait
// for memory far longer than its latency or SMs stand idle, and there are enough atomic updates to
// account for the time if they go one by one.

#include <algorithm>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {
namespace {

// L2 applies the updates of one address one after another, in a few of its own cycles each.
constexpr double kCyclesForCollidingUpdate = 4;

bool IsGlobalAtomic(const Step& step) { return step.operation() == Operation::kGlobalAtomic; }

double AtomicUpdates(const Workload& workload) {
  double updates = 0;
  for (const Step& step : workload.steps) updates += IsGlobalAtomic(step) ? step.threads : 0;
  return updates;
}

}  // namespace

bool AtomicsQueue(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  return !speed_model.Saturated(speed_model.utilization().Largest()) &&
         !speed_model.Saturated(Resource::kDram) &&
         (speed_model.MemoryQueueing() > 0.25 || workload.kernel->unbalanced) &&
         AtomicUpdates(workload) * kCyclesForCollidingUpdate > workload.cycles / 2;
}

Findings FindContendedAtomics(const SpeedModel& speed_model) {
  if (!AtomicsQueue(speed_model)) return {};
  const Workload& workload = speed_model.workload();
  const double all_updates = AtomicUpdates(workload);
  Findings findings;
  for (const auto& [line, steps] : workload.ByLine(IsGlobalAtomic)) {
    const Load load = TotalLoad(steps);
    double updates = 0;
    for (const Step* step : steps) updates += step->threads;
    Edit edit = speed_model.Unchanged();
    edit.load.Add(load, -1);
    edit.load.Add(LoadOf(Operation::kSharedAtomic, load[Use::kInstructions]));
    edit.queueing_removed = updates / all_updates;
    if (workload.occupancy) {
      edit.sms += edit.queueing_removed * (workload.occupancy->busy_sms - edit.sms);
      edit.warps += edit.queueing_removed * (workload.occupancy->warps - edit.warps);
    }
    findings.push_back({
        .kind = "contended_atomic",
        .line = line,
        .estimated_speedup = speed_model.Speedup(edit),
        .message =
            absl::StrFormat("Each launch queues %.0f atomic updates in the L2 cache.", updates),
        .fix = "Combine values in the warp or in shared memory first, and update once a block.",
    });
  }
  return findings;
}

}  // namespace warpline::advice
