// Tensor cores and bulk copies run beside the warps, and stand idle unless something overlaps them.

#include <algorithm>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {
namespace {

bool Loads(const Step& step) { return step.operation() == Operation::kGlobalLoad; }

// The share of the warps' time, leaving out that in which they only wait for each other.
double ShareOfOwnTime(const Workload& workload, double samples) {
  return Share(samples, workload.waits.Total() - workload.waits[StallClass::kPartner]);
}

double ShareWaitingForData(const Workload& workload) {
  return ShareOfOwnTime(workload,
                        workload.waits[StallClass::kCopy] + workload.waits[StallClass::kMemory]);
}

}  // namespace

bool HasOneStage(const Workload& workload) {
  if (workload.kernel->pipeline_stages > 0) return workload.kernel->pipeline_stages == 1;
  // Without asynchronous copies, data goes through registers, where the warp must wait for it.
  const Load plain = TotalLoad(workload.ByLine(
      [](const Step& step) { return Loads(step) && step.instruction->access_bytes > 0; }));
  return 2 * plain[Use::kReadSectors] >
         workload.load[Use::kReadSectors] + workload.load[Use::kBulkSectors];
}

Proposals FindFewStages(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  const uint32_t stages = workload.kernel->pipeline_stages;
  const double waiting = ShareWaitingForData(workload);
  const bool spills = workload.load[Use::kLocalSectors] >
                      workload.load[Use::kReadSectors] / 4 + workload.load[Use::kBulkSectors];
  if ((stages == 0 && !workload.has_products) || stages > 2 || waiting < 0.2 || spills) return {};
  const StepsByLine lines = workload.ByLine(Loads);
  // A pipeline needs a loop.
  if (!workload.occupancy || TotalLoad(lines)[Use::kInstructions] < 4 * workload.occupancy->blocks)
    return {};
  const bool single = HasOneStage(workload);
  Proposal proposal{
      .kind = "few_stages",
      .line = BusiestLine(lines, Use::kL2ReadSectors),
      .message = absl::StrFormat(
          "Warps wait for data for %.0f%% of their time, with %s being loaded meanwhile.",
          100 * waiting, single ? "no later tile" : "too few later tiles"),
      .fix = Fix::kMoreStages};
  if (workload.counted && workload.tensor_counted) {
    proposal.edit = speed_model.Unchanged();
    proposal.edit->waiting_overlapped = single ? 0.9 : 0.5;
  }
  return {proposal};
}

Proposals FindStarvedTensorCores(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  const StepsByLine special = workload.ByLine(
      [](const Step& step) { return step.operation() == Operation::kSpecialFunction; });
  const double computing = ShareOfOwnTime(workload, workload.waits[StallClass::kWork] +
                                                        workload.waits[StallClass::kIssue] +
                                                        workload.waits[StallClass::kPipe]);
  if (!workload.has_products || !workload.tensor_counted ||
      speed_model.Saturated(Resource::kTensor) ||
      speed_model.utilization()[Resource::kSpecial] < 0.1 || computing < 0.4) {
    return {};
  }
  Proposal proposal{.kind = "starved_tensor",
                    .line = BusiestLine(special, Use::kSpecial),
                    .message = absl::StrFormat(
                        "Tensor cores are busy for %.0f%% of the time, while warps spend %.0f%% of "
                        "their time on special functions and the arithmetic around them.",
                        100 * speed_model.utilization()[Resource::kTensor], 100 * computing),
                    .fix = Fix::kLessWorkBetweenProducts};
  // A lean softmax takes about this many instructions for each exponential.
  constexpr double kLeanInstructions = 9;
  const auto is_arithmetic = [](const Step& step) {
    return IsArithmetic(step.operation()) && step.operation() != Operation::kSpecialFunction;
  };
  const Load arithmetic = TotalLoad(workload.ByLine(is_arithmetic));
  const double spare = 1 - Share(kLeanInstructions * TotalLoad(special)[Use::kInstructions],
                                 arithmetic[Use::kInstructions]);
  if (spare > 0.1) {
    proposal.edit = speed_model.Unchanged();
    proposal.edit->load.Add(arithmetic, -std::min(spare, 0.3));
  }
  return {proposal};
}

}  // namespace warpline::advice
