// A thread that has only a few bytes under way at a time cannot keep memory busy, however well its
// loads coalesce. With several elements for each thread, it also works out its indices less often.

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"
#include "attribution/grouped.h"

namespace warpline::advice {
namespace {

constexpr double kWidestLoad = 16;
constexpr double kMostElements = 4;

// Each thread takes an element of its own, next to those of its neighbours.
bool IsNarrowStream(const Step& step) {
  const double bytes = step.instruction->access_bytes;
  return step.operation() == Operation::kGlobalLoad && bytes > 0 && bytes < kWidestLoad &&
         step.load[Use::kExcessReadSectors] <= step.executed() &&
         step.load[Use::kReadSectors] * kSectorBytes >= 0.9 * bytes * step.threads;
}

bool ComputesWithFloats(const Step& step) {
  return step.operation() == Operation::kFloat32 || step.operation() == Operation::kFloat64 ||
         step.operation() == Operation::kFloat16;
}

}  // namespace

Proposals FindNarrowLoads(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  const Load& before = workload.load;
  // Where an SM has room for many more warps, filling it comes first.
  if (!workload.counted || workload.has_products || workload.ShareOf(StallClass::kMemory) < 0.45 ||
      !workload.occupancy || workload.occupancy->warps <= workload.occupancy->max_warps / 2) {
    return {};
  }
  const StepsByLine lines = workload.ByLine(IsNarrowStream);
  const Load narrow = TotalLoad(lines);
  const double reads = before[Use::kReadSectors] + before[Use::kExcessReadSectors];
  if (lines.empty() || narrow[Use::kReadSectors] < 0.6 * reads ||
      RereadShare(workload, &Reach::fresh) > kMostlyReread ||
      ExcessSectors(before) + before[Use::kLocalSectors] > 0.3 * Sectors(before) ||
      AtomicsQueue(speed_model))
    return {};

  const double bytes = std::max(
      1.0, narrow[Use::kReadSectors] * kSectorBytes / narrow[Use::kInstructions] / kWarpSize);
  const double saved = 1 - 1 / std::min(kMostElements, kWidestLoad / bytes);
  Edit edit = speed_model.Unchanged();
  const StepsByLine arithmetic = workload.ByLine(ComputesWithFloats);
  for (const Step& step : workload.steps) {
    // The arithmetic on the elements stays, with all the rest of a function such as exp or tanh.
    constexpr size_t kStepsOfAFunction = 12;
    const Operation operation = step.operation();
    const auto line = arithmetic.find(step.instruction->line);
    const bool in_function = line != arithmetic.end() && line->second.size() >= kStepsOfAFunction;
    if (ComputesWithFloats(step) || (in_function && IsArithmetic(operation))) continue;
    for (const Use use :
         {Use::kInstructions, Use::kInteger, Use::kIntegerMultiply, Use::kRequests,
          Use::kSharedWavefronts, Use::kGlobalTrips, Use::kOnChipTrips, Use::kWorkSamples}) {
      edit.load[use] -= saved * step.load[use];
    }
    if (operation == Operation::kConversion)
      edit.load[Use::kSpecial] -= saved * step.load[Use::kSpecial];
  }
  edit.queueing_removed = saved;
  return {
      {.kind = "narrow_loads",
       .line = BusiestLine(lines, Use::kReadSectors),
       .message = absl::StrFormat("Each thread loads %s at a time, too few to keep memory busy.",
                                  attribution::Counted(std::llround(bytes), "byte")),
       .fix = Fix::kWiderLoads,
       .edit = edit}};
}

}  // namespace warpline::advice
