#include "attribution/breakdown/roles.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>
#include <vector>

namespace warpline::attribution {
namespace {

// Warps are specialised if the code that all of them run, or whose warps are unknown, has no more
// than this share of the samples.
constexpr double kMostInCommon = 0.25;
// Warps with a smaller share of the samples have no role of their own.
constexpr double kLeastOfRole = 0.02;

// Sets of warps, as in model::Instruction::warps, each with the samples in its code.
using SamplesByWarps = std::map<uint32_t, double>;

// Joins the sets that have a warp in common. Each result is the warps of its busiest set.
std::vector<uint32_t> DisjointGroups(const SamplesByWarps& samples, double least) {
  std::vector<std::pair<uint32_t, double>> busiest(samples.begin(), samples.end());
  std::ranges::stable_sort(busiest, std::greater(), &std::pair<uint32_t, double>::second);
  std::vector<uint32_t> groups;
  uint32_t taken = 0;
  for (const auto& [warps, count] : busiest) {
    if (count < least || (warps & taken) != 0) continue;
    groups.push_back(warps);
    taken |= warps;
  }
  std::ranges::sort(groups);
  return groups;
}

// The one group that has some of `warps`.
std::optional<uint32_t> GroupOf(const std::vector<uint32_t>& groups, uint32_t warps) {
  const auto meets = [&](uint32_t group) { return (group & warps) != 0; };
  if (std::ranges::count_if(groups, meets) != 1) return std::nullopt;
  return std::ranges::find_if(groups, meets) - groups.begin();
}

struct RoleTally {
  double samples = 0;
  std::map<uint32_t, double> samples_by_line;
  std::map<std::pair<model::StallReason, std::optional<uint32_t>>, double> waiting;
  bool copies = false;
  bool awaited = false;  // A producer waits for it.
};

WarpRole Describe(uint32_t warps, const RoleTally& tally) {
  const bool takes_copies = std::ranges::any_of(
      tally.waiting, [](const auto& entry) { return entry.first.first == model::kForBulkCopy; });
  WarpRole role{.name = tally.copies                    ? "producer"
                        : takes_copies || tally.awaited ? "consumer"
                                                        : "worker",
                .working_share = 1};
  for (uint32_t left = warps; left != 0; left &= left - 1) {
    role.warps.push_back(std::countr_zero(left));
  }
  for (const auto& [line, samples] : tally.samples_by_line) role.lines.push_back(line);
  std::ranges::stable_sort(role.lines, std::greater(),
                           [&](uint32_t line) { return tally.samples_by_line.at(line); });
  for (const auto& [what, samples] : tally.waiting) {
    role.waiting.push_back(
        {std::string(RowOf(what.first).words), what.second, samples / tally.samples});
    role.working_share -= samples / tally.samples;
  }
  role.working_share = std::max(0.0, role.working_share);
  std::ranges::stable_sort(role.waiting, std::greater(), &WarpRole::Waiting::share);
  return role;
}

}  // namespace

void FindRoles(std::span<const Section* const> sections, model::Kernel& kernel) {
  SamplesByWarps samples;
  uint32_t all_warps = 0;
  for (const model::Instruction& instruction : kernel.instructions) {
    samples[instruction.warps] += static_cast<double>(instruction.cost.samples);
    all_warps |= instruction.warps;
  }
  const auto total = static_cast<double>(kernel.cost.samples);
  if (total == 0 || samples[all_warps] + samples[0] > kMostInCommon * total) return;
  samples.erase(0);
  samples.erase(all_warps);
  const std::vector<uint32_t> groups = DisjointGroups(samples, kLeastOfRole * total);
  if (groups.size() < 2) return;

  std::vector<RoleTally> tallies(groups.size());
  for (const model::Instruction& instruction : kernel.instructions) {
    const std::optional<uint32_t> group = GroupOf(groups, instruction.warps);
    if (!group) continue;
    RoleTally& tally = tallies[*group];
    tally.copies |=
        instruction.operation == Operation::kGlobalLoad && instruction.access_bytes == 0;
    if (instruction.cost.samples == 0) continue;
    tally.samples += static_cast<double>(instruction.cost.samples);
    tally.samples_by_line[instruction.line] += static_cast<double>(instruction.cost.samples);
    const auto add = [&](model::StallReason reason, std::optional<uint32_t> other) {
      const uint64_t waiting = instruction.cost.SamplesOf(reason);
      if (waiting > 0) tally.waiting[{reason, other}] += static_cast<double>(waiting);
    };
    add(model::kBarrier, std::nullopt);
    const Section::AsyncWait* wait = sections[instruction.function]->AsyncWaitAt(instruction.pc);
    // Waiting for its own products is a role's work.
    if (wait == nullptr || (wait->reason == model::kForTensorCores && wait->awaited_warps == 0))
      continue;
    const std::optional<uint32_t> other = GroupOf(groups, wait->awaited_warps);
    add(wait->reason, other);
    if (other && wait->reason == model::kForConsumers) tallies[*other].awaited = true;
  }
  for (size_t i = 0; i < groups.size(); ++i)
    kernel.roles.push_back(Describe(groups[i], tallies[i]));
}

}  // namespace warpline::attribution
