// A stretch of instructions that warps run with part of their threads is charged to the branch
// that split them. The fix packs the same threads into fewer, full warps.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {
namespace {

// Threads that leave early split a warp too, though no branch is counted as divergent.
bool Splits(const Step& step) {
  return step.divergences > 0 || (step.operation() == Operation::kExit && step.threads > 0);
}

// The branch just before steps [begin, end), as of an `if`; else the one among them at which warps
// part most often, as of a loop; else `earlier`.
const Step* SplittingBranch(std::span<const Step> steps, size_t begin, size_t end,
                            const Step* earlier) {
  if (begin > 0 && Splits(steps[begin - 1])) return &steps[begin - 1];
  const Step* most = nullptr;
  for (const Step& step : steps.subspan(begin, end - begin)) {
    if (step.divergences > (most != nullptr ? most->divergences : 0)) most = &step;
  }
  return most != nullptr ? most : earlier;
}

struct ThinCode {
  Load saved;
  double executed = 0;
  double lanes = 0;  // Summed over `executed`.

  void Add(const Step& step, double full) {
    const double active = step.lanes.value_or(full);
    executed += step.executed();
    lanes += step.executed() * active;
    // The same data must still be moved.
    if (IsArithmetic(step.operation())) saved.Add(step.load, 1 - active / full);
  }
};

}  // namespace

Findings FindDivergence(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  // Lanes that the block's size leaves empty are no branch's doing.
  const double full = workload.occupancy ? workload.occupancy->threads_per_block /
                                               workload.occupancy->warps_per_block
                                         : kWarpSize;
  const auto thin = [full](const Step& step) { return step.lanes.value_or(full) < 0.9 * full; };

  const std::span<const Step> steps = workload.steps;
  std::map<uint32_t, ThinCode> by_line;
  const Step* branch = nullptr;
  for (size_t begin = 0; begin < steps.size(); ++begin) {
    if (!thin(steps[begin])) continue;
    size_t end = begin;
    while (end < steps.size() && (thin(steps[end]) || !steps[end].lanes)) ++end;
    branch = SplittingBranch(steps, begin, end, branch);
    for (; branch != nullptr && begin < end; ++begin) {
      by_line[branch->instruction->line].Add(steps[begin], full);
    }
    begin = end;
  }

  Findings findings;
  for (const auto& [line, code] : by_line) {
    // In tuned code too, a loop's last round or an edge leaves some lanes empty.
    if (code.lanes > 0.75 * full * code.executed) continue;
    Edit edit = speed_model.Unchanged();
    edit.load.Add(code.saved, -1);
    findings.push_back({
        .kind = "divergence",
        .line = line,
        .estimated_speedup = speed_model.Speedup(edit),
        .message = absl::StrFormat(
            "Warps split here, and run %.0f%% of instructions with %.3g of %.3g threads.",
            100 * code.executed / workload.load[Use::kInstructions], code.lanes / code.executed,
            full),
        .fix = "Give the threads of a warp the same path: sort or group the work by case.",
    });
  }
  return findings;
}

}  // namespace warpline::advice
