// Data that is fetched again and again, where it could stay one level closer to the arithmetic.
// Each fix is taken to be one step of the usual sequence: a tile in shared memory, more results for
// each thread, and a larger tile.

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"
#include "attribution/grouped.h"

namespace warpline::advice {
namespace {

bool IsGlobalLoad(const Step& step) { return step.operation() == Operation::kGlobalLoad; }
bool IsSharedLoad(const Step& step) { return step.operation() == Operation::kSharedLoad; }

// The sectors that it would ask for if it coalesced.
double NeededSectors(const Step& step) {
  return step.load[Use::kReadSectors] + step.load[Use::kBulkSectors];
}

std::string Times(double times) {
  return times < 10 ? absl::StrFormat("%.1f", times) : attribution::Grouped(std::llround(times));
}

Proposals KeepOnChip(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  const double reread = RereadShare(workload, &Reach::fresh);
  const StepsByLine lines = workload.ByLine(IsGlobalLoad);
  const Load loads = TotalLoad(lines);
  // Scattered loads are a fault of their own, and one that is mended first.
  if (reread < kMostlyReread || workload.ShareOf(StallClass::kMemory) < 0.4 ||
      loads[Use::kExcessReadSectors] > loads[Use::kReadSectors]) {
    return {};
  }
  constexpr double kMostRemoved = 0.95;
  const double removed = std::min(reread, kMostRemoved);
  Edit edit = speed_model.Unchanged();
  edit.load.Add(loads, -removed);
  edit.load.Add(LoadOf(Operation::kSharedLoad, 0.75 * removed * loads[Use::kInstructions]));
  edit.load[Use::kL2ReadSectors] =
      std::min(loads[Use::kL2ReadSectors],
               std::max(edit.load[Use::kReadSectors], workload.distinct_sectors));
  return {{.kind = "reread",
           .line = BusiestLine(lines, Use::kReadSectors),
           .message = absl::StrFormat("A block loads each byte from global memory %s times.",
                                      Times(1 / (1 - reread))),
           .fix = Fix::kKeepOnChip,
           .edit = edit}};
}

Proposals MoreResults(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  const StepsByLine lines = workload.ByLine(IsSharedLoad);
  const Load loads = TotalLoad(lines);
  const Load stores = TotalLoad(workload.ByLine([](const Step& step) {
    return step.operation() == Operation::kSharedStore || step.instruction->opcode == "LDGSTS";
  }));
  double excess = 0;
  for (const Step& step : workload.steps) excess += step.excess_wavefronts;
  // Twice the results need nearly twice the registers.
  constexpr uint32_t kMostRegisters = 96;
  constexpr double kMostReadsOfATile = 64;
  // Unless blocks share their input, it is a table and no tile.
  if (!workload.shared_counted || RereadShare(workload, &Reach::distinct) < kMostlyReread ||
      loads[Use::kInstructions] > kMostReadsOfATile * stores[Use::kInstructions] ||
      speed_model.utilization()[Resource::kL1] < 0.6 || stores[Use::kInstructions] == 0 ||
      loads[Use::kInstructions] < 4 * stores[Use::kInstructions] ||
      2 * excess > loads[Use::kSharedWavefronts] ||
      workload.load[Use::kFloat32] + workload.load[Use::kFloat64] < loads[Use::kInstructions] / 2 ||
      workload.kernel->resources.value_or(Resources{}).registers > kMostRegisters) {
    return {};
  }
  Edit edit = speed_model.Unchanged();
  edit.load.Add(loads, -0.5);
  edit.load.Add(TotalLoad(workload.ByLine(IsGlobalLoad)), -0.5);
  return {
      {.kind = "reread",
       .line = BusiestLine(lines, Use::kSharedWavefronts),
       .message = absl::StrFormat("Shared memory is read %s times for each write, and keeps the L1 "
                                  "cache busy in %.0f%% of cycles.",
                                  Times(loads[Use::kInstructions] / stores[Use::kInstructions]),
                                  100 * std::min(1.0, speed_model.utilization()[Resource::kL1])),
       .fix = Fix::kMoreResultsForEachThread,
       .edit = edit}};
}

Proposals LargerTiles(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  // The tile of the result lives in registers, of which an SM has 64 K.
  constexpr double kMostRegistersOfABlock = 40 << 10;
  const Demands& utilization = speed_model.utilization();
  const double reread = RereadShare(workload, &Reach::distinct);
  if (!workload.occupancy || !workload.kernel->resources || !workload.tensor_counted ||
      reread < kMostlyReread ||
      workload.occupancy->threads_per_block * workload.kernel->resources->registers >
          kMostRegistersOfABlock ||
      (utilization[Resource::kL2Reads] < 0.5 && utilization[Resource::kL1] < 0.7) ||
      (HasOneStage(workload) && !speed_model.Saturated(Resource::kL2Reads))) {
    return {};
  }
  // Doubling one side of the tile saves a quarter of the traffic, and doubling both saves half.
  const bool both =
      2 * workload.occupancy->threads_per_block * workload.kernel->resources->registers <=
      kMostRegistersOfABlock;
  const double saved = both ? 0.5 : 0.25;
  // The work on the results stays, and only that of fetching shrinks.
  const Load fetching = TotalLoad(workload.ByLine([](const Step& step) {
    const Operation operation = step.operation();
    return operation == Operation::kGlobalLoad || IsShared(operation) ||
           operation == Operation::kInteger || operation == Operation::kIntegerMultiply ||
           operation == Operation::kBranch || operation == Operation::kOther;
  }));
  Edit edit = speed_model.Unchanged();
  Edit furthest = edit;
  edit.load.Add(fetching, -saved);
  furthest.load.Add(fetching, both ? -0.8 : -0.5);
  return {{.kind = "reread",
           .line = BusiestLine(workload.ByLine(IsGlobalLoad), Use::kL2ReadSectors),
           .message = absl::StrFormat("Tiles are so small that each byte is fetched %s times.",
                                      Times(1 / (1 - reread))),
           .fix = Fix::kLargerTiles,
           .edit = edit,
           .best_case = furthest}};
}

}  // namespace

double RereadShare(const Workload& workload, double Reach::*first) {
  if (!workload.studied) return 0;
  double needed = 0;
  double firsts = 0;
  for (const Step& step : workload.steps) {
    if (!IsGlobalLoad(step) || !step.reach) continue;
    needed += NeededSectors(step);
    firsts += (*step.reach).*first * GlobalSectors(step.load);
  }
  return firsts > 0 ? std::max(0.0, 1 - Share(firsts, needed)) : 0;
}

Proposals FindRereads(const SpeedModel& speed_model) {
  if (!speed_model.workload().counted) return {};
  if (speed_model.workload().has_products) return LargerTiles(speed_model);
  const Proposals of_shared = MoreResults(speed_model);
  return of_shared.empty() ? KeepOnChip(speed_model) : of_shared;
}

}  // namespace warpline::advice
