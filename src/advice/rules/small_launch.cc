// Grids and blocks that cannot fill the GPU. The estimates assume that the work can be cut finer.

#include <algorithm>
#include <optional>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {
namespace {

std::optional<model::Finding> SmallGrid(const SpeedModel& speed_model, const Occupancy& occupancy) {
  const double sms = speed_model.workload().device->sm_count;
  const double room = occupancy.blocks_per_sm * sms;
  const bool idle_sms = occupancy.blocks < 0.9 * sms;
  const bool few_warps = 2 * occupancy.blocks <= room && !speed_model.workload().HasEnoughWarps();
  if (!idle_sms && !few_warps) return std::nullopt;
  Edit edit = speed_model.Unchanged();
  edit.sms *= sms / occupancy.busy_sms;
  if (few_warps)
    edit.warps *= occupancy.blocks_per_sm * occupancy.warps_per_block / occupancy.warps;
  return model::Finding{
      .kind = "small_grid",
      .estimated_speedup = speed_model.Speedup(edit),
      .message = absl::StrFormat("The grid has %.0f block%s, and the GPU holds %.0f at once.",
                                 occupancy.blocks, occupancy.blocks == 1 ? "" : "s", room),
      .fix = "Cut the work into more blocks, or run several such kernels at once in streams.",
  };
}

std::optional<model::Finding> SmallBlock(const SpeedModel& speed_model,
                                         const Occupancy& occupancy) {
  const double filled = occupancy.threads_per_block / (occupancy.warps_per_block * kWarpSize);
  const bool short_of_slots = occupancy.limit == Occupancy::Limit::kBlocks &&
                              occupancy.blocks > occupancy.blocks_per_sm * occupancy.busy_sms;
  if (filled > 0.75 && !short_of_slots) return std::nullopt;

  // Full warps do the same work in fewer instructions and trips, but move the same data.
  const Load& load = speed_model.workload().load;
  Edit edit = speed_model.Unchanged();
  edit.load.Add(load, filled - 1);
  for (const Use data : {Use::kReadSectors, Use::kWriteSectors, Use::kExcessReadSectors,
                         Use::kExcessWriteSectors, Use::kLocalSectors}) {
    edit.load[data] = load[data];
  }
  const double all_warps = occupancy.blocks * occupancy.warps_per_block * filled;
  edit.warps = std::min(short_of_slots ? occupancy.max_warps : edit.warps, all_warps / edit.sms);
  return model::Finding{
      .kind = "small_block",
      .estimated_speedup = speed_model.Speedup(edit),
      .message = absl::StrFormat(
          "Blocks of %.0f threads fill %.0f%% of the lanes of %.0f of an SM's %.0f warps.",
          occupancy.threads_per_block, 100 * filled, occupancy.warps, occupancy.max_warps),
      .fix = "Use blocks of 128 to 256 threads, a multiple of 32.",
  };
}

}  // namespace

Findings FindSmallLaunch(const SpeedModel& speed_model) {
  const std::optional<Occupancy>& occupancy = speed_model.workload().occupancy;
  if (!occupancy) return {};
  Findings findings;
  for (const auto& finding :
       {SmallGrid(speed_model, *occupancy), SmallBlock(speed_model, *occupancy)}) {
    if (finding) findings.push_back(*finding);
  }
  return findings;
}

}  // namespace warpline::advice
