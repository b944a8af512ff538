#include <algorithm>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"
#include "advice/rules/waste.h"

namespace warpline::advice {
namespace {

struct Direction {
  Operation operation;
  Use needed;
  Use excess;
};

// The load that coalescing takes away. `l2_share` of the sectors that are left reach the L2 cache.
Load Saved(const Load& load, const Direction& direction, double l2_share) {
  constexpr double kSectorsInPass = 4;
  const double needed = load[direction.needed];
  Load saved;
  saved[direction.excess] = load[direction.excess];
  saved[Use::kL1Passes] =
      load[Use::kL1Passes] - std::max(load[Use::kRequests], needed / kSectorsInPass);
  saved[Use::kL2ReadSectors] = load[Use::kL2ReadSectors] - l2_share * needed;
  return saved;
}

}  // namespace

std::vector<Waste> ScatteredAccesses(const Workload& workload) {
  std::vector<Waste> wastes;
  for (const Direction& direction :
       {Direction{Operation::kGlobalLoad, Use::kReadSectors, Use::kExcessReadSectors},
        Direction{Operation::kGlobalStore, Use::kWriteSectors, Use::kExcessWriteSectors}}) {
    const bool stores = direction.operation == Operation::kGlobalStore;
    // A run of addresses that is merely misaligned touches one sector more, or less often if it is
    // short.
    const StepsByLine lines = workload.ByLine([&](const Step& step) {
      constexpr double kFewThreads = 8;
      const double allowed = step.threads < kFewThreads * step.executed() ? 0.5 : 1;
      return step.operation() == direction.operation &&
             step.load[direction.excess] > allowed * step.executed();
    });
    // One line may fetch what the others then find in the cache, as with the fields of a struct.
    const Load all = TotalLoad(lines);
    const double l2_share = std::min(1.0, Share(all[Use::kL2ReadSectors], all[direction.needed]));
    for (const auto& [line, steps] : lines) {
      const Load load = TotalLoad(steps);
      const double needed = load[direction.needed];
      const double excess = load[direction.excess];
      // An execution in which no thread is on makes no request.
      const double requests = std::min(load[Use::kInstructions], needed);
      const AccessPattern* pattern = PatternOf(workload, steps);
      const bool gathers = !stores && workload.kernel->counted &&
                           workload.kernel->counted->used_device_data && pattern != nullptr &&
                           !pattern->stride_bytes;
      const Proposal proposal{
          .kind = gathers  ? "scattered_gather"
                  : stores ? "uncoalesced_store"
                           : "uncoalesced_load",
          .line = line,
          .message = absl::StrFormat("%s touch %.3g sectors per request where %.3g would do%s",
                                     gathers  ? "Loads whose addresses come from data"
                                     : stores ? "Stores"
                                              : "Loads",
                                     (needed + excess) / requests, needed / requests,
                                     PatternClause(pattern)),
          .fix = gathers ? Fix::kSortGather : Fix::kCoalesce,
      };
      wastes.push_back({proposal, Saved(load, direction, l2_share), excess});
    }
  }
  return wastes;
}

Proposals FindUncoalescedAccesses(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  // What less traffic is worth depends on all the rest of it.
  if (!workload.counted) return {};
  Proposals proposals;
  for (Proposal& proposal : ProposeFixes(speed_model, ScatteredAccesses(workload))) {
    if (proposal.fix == Fix::kSortGather) {
      // How much order the data has to give is not known, so only a large waste is named.
      constexpr double kLeastExcess = 0.1;
      const double saved = Sectors(workload.load) - Sectors(proposal.edit.value_or(Edit{}).load);
      if (saved < kLeastExcess * Sectors(workload.load) ||
          workload.ShareOf(StallClass::kMemory) < 0.3)
        continue;
      proposal.edit.reset();
    }
    proposals.push_back(proposal);
  }
  return proposals;
}

}  // namespace warpline::advice
