#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "report/fields.h"
#include "report/page/page_data.h"

namespace warpline::report {
namespace {

enum class MemorySpace { kGlobal, kShared };

// What one instruction asks of one kind of memory in a launch: sectors of global memory, or passes
// through shared memory.
struct PageAccess {
  uint64_t requests = 0;
  uint64_t actual = 0;
  uint64_t ideal = 0;
  bool all_lanes = false;    // Every execution had all 32 threads.
  bool both_spaces = false;  // It also uses the other kind, as an asynchronous copy does.
  bool may_be_idle = false;  // `requests` may include executions in which no thread took part.

  auto Rank() const { return std::pair(actual - std::min(actual, ideal), actual); }
};

// Where an instruction's counts are unknown, only its operation says which memory it uses.
std::optional<MemorySpace> UsualSpace(Operation operation) {
  switch (operation) {
    case Operation::kGlobalLoad:
    case Operation::kGlobalStore:
    case Operation::kGlobalAtomic:
      return MemorySpace::kGlobal;
    case Operation::kSharedLoad:
    case Operation::kSharedStore:
    case Operation::kSharedAtomic:
      return MemorySpace::kShared;
    default:
      return std::nullopt;
  }
}

// Empty if it is unknown. `actual` is 0 if the instruction did not use that memory.
std::optional<PageAccess> AccessOf(const Cost& cost, MemorySpace space) {
  if (!cost.counts) return std::nullopt;
  const Counts& counts = *cost.counts;
  const bool is_global = space == MemorySpace::kGlobal;
  const auto actual = is_global ? counts.global_sectors : counts.shared_wavefronts;
  const auto ideal = is_global ? counts.global_sectors_ideal : counts.shared_wavefronts_ideal;
  const auto requests = is_global ? counts.global_requests : counts.instructions;
  if (actual == 0) return PageAccess{};
  if (!actual || !ideal || !requests || *requests == 0) return std::nullopt;
  const bool unpredicated =
      counts.predication_known && counts.threads_predicated_on == counts.threads;
  return PageAccess{
      .requests = *requests,
      .actual = *actual,
      .ideal = *ideal,
      .all_lanes = counts.predication_known && counts.threads_predicated_on == 32 * *requests,
      .both_spaces = counts.global_sectors > 0 && counts.shared_wavefronts > 0,
      .may_be_idle = !is_global && !unpredicated};
}

void WriteAccessFields(JsonWriter& json, const PageAccess& access, const AccessPattern* pattern) {
  const auto mean = [&](uint64_t total) {
    return Rounded(static_cast<double>(total) / static_cast<double>(access.requests));
  };
  json.Field("actual", mean(access.actual));
  json.Field("ideal", mean(access.ideal));
  json.Field("allLanes", access.all_lanes);
  if (access.may_be_idle) json.Field("mayBeIdle", true);
  // A pattern does not say which of two memories it describes.
  if (pattern == nullptr || access.both_spaces) return;
  json.Field("bytes", pattern->access_bytes);
  json.Field("stride", pattern->stride_bytes);
  json.Field("paddedRow", pattern->padded_row_bytes);
}

}  // namespace

void WriteAccessesField(JsonWriter& json, const Kernel& kernel) {
  // Of a line's instructions of one kind, the one that wastes most stands for all, as it does in
  // Line::patterns.
  struct Candidates {
    std::optional<PageAccess> worst;
    size_t count = 0;
    size_t uncounted = 0;
  };
  std::map<std::tuple<uint32_t, Operation, MemorySpace>, Candidates> kinds;
  std::set<std::tuple<uint32_t, uint32_t, uint32_t, MemorySpace>> seen;
  for (const Instruction& instruction : kernel.instructions) {
    const std::optional<MemorySpace> usual = UsualSpace(instruction.operation);
    if (!usual) continue;
    for (const MemorySpace space : {MemorySpace::kGlobal, MemorySpace::kShared}) {
      const std::optional<PageAccess> access = AccessOf(instruction.cost, space);
      if (access ? access->actual == 0 : space != usual) continue;
      Candidates& kind = kinds[{instruction.line, instruction.operation, space}];
      // An instruction is listed once for each of its callers.
      if (seen.insert({instruction.line, instruction.function, instruction.pc, space}).second) {
        ++kind.count;
        if (!access) ++kind.uncounted;
      }
      if (access && (!kind.worst || access->Rank() > kind.worst->Rank())) kind.worst = access;
    }
  }
  json.Key("accesses").Objects(kinds, [&](const auto& entry) {
    const auto& [line, operation, space] = entry.first;
    json.Field("line", line);
    json.Field("operation", NameOf(operation));
    json.Field("space", space == MemorySpace::kGlobal ? "global" : "shared");
    json.Field("instructions", entry.second.count);
    json.Field("uncounted", entry.second.uncounted);
    if (!entry.second.worst) return;
    const std::vector<AccessPattern>& patterns = kernel.lines[line].patterns;
    const auto pattern = std::ranges::find(patterns, operation, &AccessPattern::operation);
    WriteAccessFields(json, *entry.second.worst, pattern != patterns.end() ? &*pattern : nullptr);
  });
}

void WriteStoresField(JsonWriter& json, const Kernel& kernel) {
  std::map<uint32_t, uint64_t> caused_ns;
  for (const Instruction& instruction : kernel.instructions) {
    const bool writes = instruction.operation == Operation::kGlobalStore ||
                        instruction.operation == Operation::kGlobalAtomic;
    const std::optional<PageAccess> access = AccessOf(instruction.cost, MemorySpace::kGlobal);
    if (writes && (!access || access->actual > 0)) {
      caused_ns[instruction.line] += instruction.cost.caused_ns;
    }
  }
  std::vector<uint32_t> lines;
  lines.reserve(caused_ns.size());
  for (const auto& [line, ns] : caused_ns) lines.push_back(line);
  std::ranges::stable_sort(lines, std::greater(), [&](uint32_t line) { return caused_ns[line]; });
  json.Key("stores").Values(lines);
}

}  // namespace warpline::report
