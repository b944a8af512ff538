#include "attribution/breakdown/async_waits.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "recording/studied.h"

namespace warpline::attribution {
namespace {

using symbolize::Awaits;
using symbolize::DecodedInstruction;
using symbolize::kInstructionBytes;
using Pcs = std::set<uint32_t>;

// A loop that waits, with its backing off, has fewer instructions than this.
constexpr size_t kLongestSpin = 96;

// Whether a loop that only waits could have the instruction.
bool IsIdle(const DecodedInstruction& instruction) {
  switch (instruction.operation) {
    case Operation::kInteger:
    case Operation::kIntegerMultiply:
    case Operation::kConstantLoad:
    case Operation::kBranch:
      return true;
    case Operation::kOther:
      return instruction.opcode != "SYNCS" && instruction.opcode != "WARPGROUP";
    default:
      return false;
  }
}

// A wait with a time limit tests, sleeps and tests again. The second test is part of the first.
bool IsRetest(const Section& section, uint32_t pc) {
  const DecodedInstruction* before = pc > 0 ? section.DecodedAt(pc - kInstructionBytes) : nullptr;
  const DecodedInstruction* first =
      pc > kInstructionBytes ? section.DecodedAt(pc - 2 * kInstructionBytes) : nullptr;
  return before != nullptr && first != nullptr && before->opcode == "NANOSLEEP" &&
         first->awaits == Awaits::kMbarrier && section.DecodedAt(pc)->awaits == Awaits::kMbarrier;
}

// The idle instructions that can follow a test of an mbarrier, and the tests that they lead to.
struct Onward {
  Onward(const Section& section, uint32_t test) {
    std::vector<uint32_t> queue{test};
    for (size_t i = 0; i < std::min(queue.size(), kLongestSpin); ++i) {
      const DecodedInstruction& at = *section.DecodedAt(queue[i]);
      if (at.branch_pc) Visit(section, queue[i], *at.branch_pc, queue);
      if (at.falls_through) Visit(section, queue[i], queue[i] + kInstructionBytes, queue);
    }
  }

  void Visit(const Section& section, uint32_t from, uint32_t to, std::vector<uint32_t>& queue) {
    const DecodedInstruction* next = section.DecodedAt(to);
    if (next == nullptr) return;
    const bool tests_mbarrier = next->awaits == Awaits::kMbarrier;
    if (!tests_mbarrier && !IsIdle(*next)) return;
    const bool is_test = tests_mbarrier && !IsRetest(section, to);
    if (!sources.contains(to)) (is_test ? tests : queue).push_back(to);
    sources.emplace(to, from);
  }

  // The instructions on the paths to `test`.
  Pcs PathsTo(uint32_t test) const {
    Pcs found{test};
    for (std::vector<uint32_t> pending{test}; !pending.empty();) {
      const auto [begin, end] = sources.equal_range(pending.back());
      pending.pop_back();
      for (auto each = begin; each != end; ++each) {
        if (found.insert(each->second).second) pending.push_back(each->second);
      }
    }
    return found;
  }

  std::multimap<uint32_t, uint32_t> sources;  // The instructions that each is reached from.
  std::vector<uint32_t> tests;                // Nearest first.
};

// One wait for an mbarrier.
struct Spin {
  Pcs loop;   // All of their time is waiting.
  Pcs entry;  // The first test and its branch, which run once.
  uint32_t first_test = 0;
  uint32_t repeated_test = 0;
};

std::optional<uint32_t> BranchAfter(const Section& section, uint32_t pc) {
  for (size_t i = 0; i < kLongestSpin; ++i) {
    const DecodedInstruction* next = section.DecodedAt(pc += kInstructionBytes);
    if (next == nullptr || (next->awaits == Awaits::kMbarrier && !IsRetest(section, pc))) break;
    if (next->branch_pc) return pc;
  }
  return std::nullopt;
}

std::vector<Spin> FindSpins(const Section& section, std::span<const uint32_t> tests) {
  std::map<uint32_t, Spin> by_repeated_test;
  std::vector<std::pair<uint32_t, Onward>> single;
  for (const uint32_t test : tests) {
    Onward onward(section, test);
    if (std::ranges::count(onward.tests, test) > 0) {
      by_repeated_test[test] = {onward.PathsTo(test), {}, test, test};
    } else {
      single.emplace_back(test, std::move(onward));
    }
  }
  std::vector<Spin> spins;
  for (const auto& [test, onward] : single) {
    const auto repeated = std::ranges::find_if(onward.tests, [&](uint32_t each) {
      return by_repeated_test.contains(each) && by_repeated_test[each].entry.empty();
    });
    Spin& spin = repeated != onward.tests.end() ? by_repeated_test[*repeated]
                                                : spins.emplace_back(Spin{.repeated_test = test});
    spin.first_test = test;
    spin.entry = {test, BranchAfter(section, test).value_or(test)};
    if (const uint32_t again = test + 2 * kInstructionBytes;
        section.DecodedAt(again) != nullptr && IsRetest(section, again)) {
      spin.entry.insert({test + kInstructionBytes, again});
    }
    if (repeated == onward.tests.end()) continue;
    // Before the branch, the compiler may have put work that has nothing to do with the wait.
    for (const uint32_t pc : onward.PathsTo(*repeated)) {
      if (pc < test || pc > *spin.entry.rbegin()) spin.loop.insert(pc);
    }
  }
  // Code that is scheduled by hand makes its first test long before the branch that needs it.
  uint32_t pc = 0;
  for (const DecodedInstruction& each : section.code->instructions()) {
    const auto spin =
        each.branch_pc ? by_repeated_test.find(*each.branch_pc) : by_repeated_test.end();
    if (spin != by_repeated_test.end() && !spin->second.loop.contains(pc))
      spin->second.entry.insert(pc);
    pc += kInstructionBytes;
  }
  for (auto& [test, spin] : by_repeated_test) spins.push_back(std::move(spin));
  return spins;
}

bool IsProduct(const DecodedInstruction& instruction) {
  return instruction.operation == Operation::kTensor;
}

// The products since the last wait for any, or else the nearest before that.
std::vector<uint32_t> ProductsBefore(const Section& section, uint32_t pc) {
  const auto waits = [](const DecodedInstruction& each) {
    return each.awaits == Awaits::kTensorCores;
  };
  std::vector<uint32_t> found;
  for (bool (*const ends)(const DecodedInstruction&) : {+waits, IsProduct}) {
    if (!found.empty()) break;
    found = section.code->Before(pc, ends, symbolize::kMaxProducerDistance);
    std::erase_if(found, [&](uint32_t each) { return !IsProduct(*section.DecodedAt(each)); });
  }
  std::ranges::sort(found);
  return found;
}

bool IssuesCopies(const Section& section, uint32_t warps) {
  return std::ranges::any_of(
      section.Studied(recording::studied::kSignalledBarriers), [&](const auto& entry) {
        const DecodedInstruction* signal = section.DecodedAt(entry.first);
        return signal != nullptr && signal->opcode != "SYNCS" &&
               !signal->opcode.starts_with("UTC") && (section.WarpsAt(entry.first) & warps) != 0;
      });
}

// An mbarrier that a copy or a product completes has arrivals too, but those come first.
Section::AsyncWait DescribeSpin(const Section& section, const Spin& spin) {
  Section::AsyncWait wait{.warps = section.WarpsAt(spin.first_test), .line_pc = spin.repeated_test};
  const auto& awaited = section.Studied(recording::studied::kAwaitedBarriers);
  const auto barriers = awaited.find(spin.first_test);
  if (barriers == awaited.end()) return wait;
  const auto& executions = section.Studied(recording::metric::kInstructions);
  // The warps of an unpeeled loop are known from the code before it.
  if (const auto before = executions.lower_bound(spin.first_test);
      wait.warps == 0 && before != executions.begin()) {
    wait.warps = section.WarpsAt(std::prev(before)->first);
  }
  std::vector<uint32_t> copies;
  std::vector<uint32_t> products;
  uint32_t copying = 0;
  uint32_t multiplying = 0;
  uint32_t arriving = 0;
  for (const auto& [pc, signalled] : section.Studied(recording::studied::kSignalledBarriers)) {
    const DecodedInstruction* signal = section.DecodedAt(pc);
    if (signal == nullptr || (signalled & barriers->second) == 0) continue;
    if (signal->opcode == "SYNCS") {
      arriving |= section.WarpsAt(pc);
    } else if (signal->opcode.starts_with("UTC")) {
      std::ranges::copy(ProductsBefore(section, pc), std::back_inserter(products));
      multiplying |= section.WarpsAt(pc);
    } else {
      copies.push_back(pc);
      copying |= section.WarpsAt(pc);
    }
  }
  const auto set = [&](model::StallReason reason, std::vector<uint32_t> causes, uint32_t warps) {
    wait.reason = reason;
    wait.causes = std::move(causes);
    wait.awaited_warps = warps;
  };
  if (!copies.empty()) {
    set(model::kForBulkCopy, std::move(copies), copying);
  } else if (multiplying != 0) {
    set(model::kForTensorCores, std::move(products), multiplying);
  } else if (const uint32_t others = arriving & ~wait.warps; others != 0) {
    set(IssuesCopies(section, wait.warps) ? model::kForConsumers : model::kForOtherWarps, {},
        others);
  } else if (arriving != 0) {
    set(model::kForOtherWarps, {}, arriving);
  }
  return wait;
}

template <typename IsWaiting>
void Rename(Section& section, uint32_t pc, model::StallReason reason, IsWaiting is_waiting) {
  const auto row = std::ranges::lower_bound(section.rows, pc, {}, &Section::Row::pc);
  if (row == section.rows.end() || row->pc != pc) return;
  const std::vector<model::Stall> stalls(row->cost.stalls.begin(), row->cost.stalls.end());
  row->cost.stalls.clear();
  row->cost.samples = 0;
  for (model::Stall stall : stalls) {
    if (is_waiting(stall.key.reason)) stall.key.reason = reason;
    row->cost.AddStall(stall);
  }
}

template <typename IsWaiting>
void Join(Section& section, const Pcs& pcs, IsWaiting is_waiting) {
  for (const uint32_t pc : pcs) {
    if (!section.async_wait_by_pc.emplace(pc, section.async_waits.size() - 1).second) continue;
    Rename(section, pc, section.async_waits.back().reason, is_waiting);
  }
}

}  // namespace

void FindAsyncWaits(Section& section) {
  if (section.code == nullptr) return;
  std::vector<uint32_t> tests;
  uint32_t pc = 0;
  for (const DecodedInstruction& instruction : section.code->instructions()) {
    if (instruction.awaits == Awaits::kMbarrier && !IsRetest(section, pc)) tests.push_back(pc);
    if (instruction.awaits == Awaits::kTensorCores && section.CostAt(pc) != nullptr) {
      const uint32_t warps = section.WarpsAt(pc);
      section.async_waits.push_back(
          {model::kForTensorCores, ProductsBefore(section, pc), 0, warps, pc});
      Join(section, {pc}, [](model::StallReason reason) { return reason == model::kBarrier; });
    }
    pc += kInstructionBytes;
  }
  for (const Spin& spin : FindSpins(section, tests)) {
    section.async_waits.push_back(DescribeSpin(section, spin));
    Join(section, spin.entry, [](model::StallReason reason) {
      return reason == model::kLongScoreboard || reason == model::kSleeping;
    });
    // The samples that caught a warp issuing are still needed to count instructions.
    Join(section, spin.loop, [](model::StallReason reason) { return reason != model::kSelected; });
  }
}

uint32_t PipelineStages(const Section& section) {
  int stages = 0;
  for (const auto& [pc, barriers] : section.Studied(recording::studied::kAwaitedBarriers)) {
    const Section::AsyncWait* wait = section.AsyncWaitAt(pc);
    if (wait != nullptr && wait->reason == model::kForBulkCopy)
      stages = std::max(stages, std::popcount(barriers));
  }
  return stages;
}

}  // namespace warpline::attribution
