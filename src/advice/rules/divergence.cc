// A stretch of instructions that warps run with part of their threads is charged to the branch
// that split them. The fix packs the same threads into fewer, full warps.

#include <algorithm>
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

// Asynchronous copies and products are issued by one thread on purpose.
bool ElectsThreads(const Workload& workload) {
  return workload.asynchronous_tensor || workload.load[Use::kBulkSectors] > 0;
}

// A smaller share of the instructions is not worth a finding.
constexpr double kLeastShare = 0.01;

struct ThinCode {
  Load saved;         // By packing its arithmetic.
  Load saved_access;  // By packing its accesses too.
  double executed = 0;
  double lanes = 0;  // Summed over `executed`.
  bool reads = false;
  double most_executed = 0;  // Of its accesses.

  void Add(const Step& step, double full) {
    const double active = step.lanes.value_or(full);
    executed += step.executed();
    lanes += step.executed() * active;
    if (IsArithmetic(step.operation())) return saved.Add(step.load, 1 - active / full);
    // The same data must still be moved.
    for (const Use use :
         {Use::kInstructions, Use::kRequests, Use::kGlobalTrips, Use::kWorkSamples}) {
      saved_access[use] += step.load[use] * (1 - active / full);
    }
    reads |= step.operation() == Operation::kGlobalLoad;
    most_executed = std::max(most_executed, step.executed());
  }
};

}  // namespace

Proposals FindDivergence(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  if (ElectsThreads(workload)) return {};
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

  Proposals proposals;
  for (const auto& [line, code] : by_line) {
    const double share = code.executed / workload.load[Use::kInstructions];
    const double lanes = code.lanes / code.executed;
    // In tuned code too, a loop's last round or an edge leaves some lanes empty.
    if (lanes > 0.75 * full || share < kLeastShare) continue;
    Edit edit = speed_model.Unchanged();
    edit.load.Add(code.saved, -1);
    const double all_warps =
        workload.occupancy ? workload.occupancy->blocks * workload.occupancy->warps_per_block : 0;
    // Each thread has a loop over data of its own, and the longest keeps the whole warp.
    const bool loops =
        code.reads && all_warps > 0 && code.most_executed > 2 * all_warps && lanes < full / 3;
    if (loops) {
      edit.load.Add(code.saved_access, -1);
      // Nor does a long loop then keep its block, or the launch.
      edit.sms = std::max(edit.sms, workload.occupancy->busy_sms);
      edit.warps = std::max(edit.warps, workload.occupancy->warps);
    }
    proposals.push_back({
        .kind = "divergence",
        .line = line,
        .message = absl::StrFormat(
            "%s, so %.0f%% of instructions run with only %.3g of %.3g threads.",
            loops ? "Threads leave this loop at different times" : "Warps diverge here",
            100 * share, lanes, full),
        .fix = loops ? Fix::kWarpForEachLoop : Fix::kGroupByCase,
        .edit = edit,
    });
  }
  return proposals;
}

// The compiler turns a short `if` into predicates, which leave threads idle with no branch.
Proposals FindPredicatedWork(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  if (ElectsThreads(workload)) return {};
  const auto on = [](const Step& step) {
    return Share(step.threads, step.lanes.value_or(0) * step.executed());
  };
  // A predicate that is never true guards against rare numbers, as those inside `exp` do.
  const auto mostly_off = [&](const Step& step) {
    return IsArithmetic(step.operation()) && step.operation() != Operation::kBranch &&
           on(step) > 0.01 && on(step) <= 0.5;
  };
  const StepsByLine lines = workload.ByLine(mostly_off);
  constexpr double kLeastShareOfAll = 0.2;
  const double executed = TotalLoad(lines)[Use::kInstructions];
  if (executed < kLeastShareOfAll * workload.load[Use::kInstructions]) return {};
  Edit edit = speed_model.Unchanged();
  double threads = 0;
  for (const auto& [line, steps] : lines) {
    for (const Step* step : steps) {
      edit.load.Add(step->load, on(*step) - 1);
      threads += step->threads;
    }
  }
  return {{.kind = "divergence",
           .line = BusiestLine(lines, Use::kInstructions),
           .message = absl::StrFormat("Branches were compiled to predicates, so %.0f%% of "
                                      "instructions do work for only %.2g threads of a warp.",
                                      100 * executed / workload.load[Use::kInstructions],
                                      threads / executed),
           .fix = Fix::kBranchInsteadOfPredicate,
           .edit = edit}};
}

}  // namespace warpline::advice
