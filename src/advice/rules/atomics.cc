// Contention is inferred: no resource is at its limit, warps wait for memory far longer than its
// latency or SMs stand idle, and there are enough atomic updates of few enough places to account
// for the time.

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"
#include "attribution/grouped.h"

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

// Those that must go one by one. Updates of different lines of 128 bytes go side by side. Where the
// addresses are unknown, all may be the same.
double SerialUpdates(const Workload& workload) {
  constexpr double kSectorsInLine = 4;
  double sectors = 0;
  for (const Step& step : workload.steps) {
    if (IsGlobalAtomic(step) && step.reach)
      sectors += step.reach->distinct * GlobalSectors(step.load);
  }
  return AtomicUpdates(workload) / std::max(1.0, sectors / kSectorsInLine);
}

}  // namespace

bool AtomicsQueue(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  return !speed_model.Saturated(speed_model.utilization().Largest()) &&
         !speed_model.Saturated(Resource::kDram) &&
         (speed_model.MemoryQueueing() > 0.25 || workload.kernel->unbalanced) &&
         SerialUpdates(workload) * kCyclesForCollidingUpdate > workload.cycles / 2;
}

Proposals FindContendedAtomics(const SpeedModel& speed_model) {
  if (!AtomicsQueue(speed_model)) return {};
  const Workload& workload = speed_model.workload();
  const double all_updates = AtomicUpdates(workload);
  Proposals proposals;
  for (const auto& [line, steps] : workload.ByLine(IsGlobalAtomic)) {
    const Load load = TotalLoad(steps);
    double updates = 0;
    for (const Step* step : steps) updates += step->threads;
    Edit edit = speed_model.Unchanged();
    edit.load.Add(load, -1);
    edit.load.Add(LoadOf(Operation::kSharedAtomic, load[Use::kInstructions]));
    // Threads of a warp collide there too.
    constexpr double kUpdatesInPass = 8;
    edit.load[Use::kSharedWavefronts] +=
        std::max(0.0, updates / kUpdatesInPass - load[Use::kInstructions]);
    edit.queueing_removed = updates / all_updates;
    if (workload.occupancy) {
      edit.sms += edit.queueing_removed * (workload.occupancy->busy_sms - edit.sms);
      edit.warps += edit.queueing_removed * (workload.occupancy->warps - edit.warps);
    }
    proposals.push_back({
        .kind = "contended_atomic",
        .line = line,
        .message = absl::StrFormat("Each launch queues %s atomic updates in the L2 cache.",
                                   attribution::Grouped(std::llround(updates))),
        .fix = Fix::kCombineInBlock,
        .edit = edit,
    });
    // Updates whose addresses come from data may collide, or may not.
    const bool studied =
        std::ranges::all_of(steps, [](const Step* step) { return step->reach.has_value(); });
    if (!studied && !workload.kernel->reuse.empty()) proposals.back().edit.reset();
  }
  return proposals;
}

}  // namespace warpline::advice
