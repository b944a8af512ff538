// The warps that wait at a barrier wait for those still in the code before it. If all had the same
// work, and reached the barrier at random moments, as many would wait as work. Where more than
// twice as many wait, a few warps have the work, and the finding is on the line where they spend
// it.

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {
namespace {

// The code that leads to a barrier.
struct Phase {
  std::map<uint32_t, double> samples_by_line;
  double working = 0;
  double waiting = 0;
};

std::vector<Phase> PhasesOf(const Workload& workload) {
  std::vector<Phase> phases(1);
  for (const Step& step : workload.steps) {
    // A warp that waits is sampled at the instruction after the barrier.
    const double waiting = step.waits[StallClass::kBarrier];
    if (phases.size() > 1) phases[phases.size() - 2].waiting += waiting;
    phases.back().working += step.waits.Total() - waiting;
    phases.back().samples_by_line[step.instruction->line] += step.waits.Total() - waiting;
    if (step.operation() == Operation::kBarrier) phases.emplace_back();
  }
  // In a loop, the code after the last barrier leads to the first.
  phases.front().working += phases.back().working;
  phases.pop_back();
  return phases;
}

}  // namespace

Proposals FindBarrierImbalance(const SpeedModel& speed_model) {
  Proposals proposals;
  for (const Phase& phase : PhasesOf(speed_model.workload())) {
    if (phase.working == 0 || phase.waiting <= 2 * phase.working) continue;
    const auto hottest =
        std::max_element(phase.samples_by_line.begin(), phase.samples_by_line.end(),
                         [](const auto& a, const auto& b) { return a.second < b.second; });
    Edit edit = speed_model.Unchanged();
    edit.barrier_samples -= phase.waiting - phase.working;
    proposals.push_back({
        .kind = "barrier_imbalance",
        .line = hottest->first,
        .message =
            absl::StrFormat("While this runs, %.0f%% of a block's warps wait at the next barrier.",
                            100 * phase.waiting / (phase.waiting + phase.working)),
        .fix = Fix::kShareWork,
        .edit = edit,
    });
  }
  return proposals;
}

}  // namespace warpline::advice
