// Grids and blocks that cannot fill the GPU.

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"
#include "attribution/grouped.h"

namespace warpline::advice {
namespace {

// Into how many pieces each thread's work could be cut. Nothing shows whether the iterations of a
// loop depend on each other, so each piece must have data of its own to read or write.
double PiecesOfAThread(const Workload& workload, const Occupancy& occupancy) {
  constexpr double kBytesOfAPiece = 16;
  const double sectors = workload.studied
                             ? workload.distinct_sectors
                             : workload.load[Use::kReadSectors] + workload.load[Use::kWriteSectors];
  return std::max(1.0, sectors * kSectorBytes / kBytesOfAPiece /
                           (occupancy.blocks * occupancy.threads_per_block));
}

std::optional<Proposal> SmallGrid(const SpeedModel& speed_model, const Occupancy& occupancy) {
  const Workload& workload = speed_model.workload();
  const double sms = workload.device->sm_count;
  const double room = occupancy.blocks_per_sm * sms;
  const bool idle_sms = occupancy.blocks < 0.9 * sms;
  const bool few_warps = 2 * occupancy.blocks <= room && !workload.HasEnoughWarps();
  if (!idle_sms && !few_warps) return std::nullopt;
  Proposal proposal{
      .kind = "small_grid",
      .message = absl::StrFormat("The grid has %.0f block%s, but the GPU can run %.0f at once.",
                                 occupancy.blocks, occupancy.blocks == 1 ? "" : "s", room),
      .fix = Fix::kMoreBlocks};
  // One warp may be all that a serial computation can use.
  const double pieces = PiecesOfAThread(workload, occupancy);
  const double all_warps = workload.sms * workload.warps;
  if (occupancy.blocks * occupancy.warps_per_block <= 1 || (!workload.counted && idle_sms))
    return proposal;

  Edit edit = speed_model.Unchanged();
  const double most_warps = few_warps ? workload.warps * occupancy.blocks_per_sm *
                                            occupancy.warps_per_block / occupancy.warps
                                      : workload.warps;
  edit.sms = std::clamp(all_warps * pieces, workload.sms, workload.sms * sms / occupancy.busy_sms);
  edit.warps = std::min(most_warps, all_warps * pieces / edit.sms);
  proposal.edit = edit;
  proposal.sure_share = pieces > 1 ? 0.75 : 1;
  return proposal;
}

std::optional<Proposal> SmallBlock(const SpeedModel& speed_model, const Occupancy& occupancy) {
  const double filled = occupancy.threads_per_block / (occupancy.warps_per_block * kWarpSize);
  const bool short_of_slots = occupancy.limit == Occupancy::Limit::kBlocks &&
                              2 * occupancy.blocks > occupancy.blocks_per_sm * occupancy.busy_sms;
  if (filled > 0.75 && !short_of_slots) return std::nullopt;

  // Full warps do the same work in fewer instructions and trips, but move the same data.
  const Load& load = speed_model.workload().load;
  Edit edit = speed_model.Unchanged();
  edit.load.Add(load, filled - 1);
  for (const Use data :
       {Use::kReadSectors, Use::kWriteSectors, Use::kExcessReadSectors, Use::kExcessWriteSectors,
        Use::kLocalSectors, Use::kL2ReadSectors, Use::kBulkSectors}) {
    edit.load[data] = load[data];
  }
  const double all_warps = occupancy.blocks * occupancy.warps_per_block * filled *
                           PiecesOfAThread(speed_model.workload(), occupancy);
  edit.warps = std::min(short_of_slots ? occupancy.max_warps : edit.warps, all_warps / edit.sms);
  return Proposal{
      .kind = "small_block",
      .message =
          absl::StrFormat("Blocks of %s use %.0f%% of their warps' lanes, and an "
                          "SM holds %.0f of its %.0f warps.",
                          attribution::Counted(std::llround(occupancy.threads_per_block), "thread"),
                          100 * filled, occupancy.warps, occupancy.max_warps),
      .fix = Fix::kLargerBlocks,
      .edit = edit,
  };
}

}  // namespace

Proposals FindPartialWave(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  if (!workload.occupancy || workload.occupancy->blocks <= workload.device->sm_count) return {};
  const Occupancy& occupancy = *workload.occupancy;
  constexpr double kLeastCost = 1.1;
  if (LastWaveCost(occupancy) < kLeastCost) return {};
  Edit edit = speed_model.Unchanged();
  edit.sms = std::max(edit.sms, occupancy.busy_sms) *
             (workload.kernel->unbalanced ? 1 : LastWaveCost(occupancy));
  const double idle_sms = occupancy.busy_sms - std::fmod(occupancy.blocks, occupancy.busy_sms);
  return {{.kind = "partial_wave",
           .message = absl::StrFormat(
               "The grid has %.0f blocks for %.0f SMs, so %s nothing to do while the "
               "last blocks run.",
               occupancy.blocks, occupancy.busy_sms,
               attribution::Counted(std::llround(idle_sms), "SM has", "SMs have")),
           .fix = Fix::kWholeWaves,
           .edit = edit,
           .sure_share = 0.5}};
}

Proposals FindSmallLaunch(const SpeedModel& speed_model) {
  const std::optional<Occupancy>& occupancy = speed_model.workload().occupancy;
  if (!occupancy) return {};
  Proposals proposals;
  for (const auto& proposal :
       {SmallGrid(speed_model, *occupancy), SmallBlock(speed_model, *occupancy)}) {
    if (proposal) proposals.push_back(*proposal);
  }
  return proposals;
}

}  // namespace warpline::advice
