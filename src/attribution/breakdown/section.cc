#include "attribution/breakdown/section.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "attribution/breakdown/async_waits.h"
#include "recording/studied.h"

namespace warpline::attribution {
namespace {

// What a recording says of the instructions of one function. Either pointer may be null.
struct FunctionFacts {
  std::vector<SampleSet> samples;
  const recording::FunctionCounts* counts = nullptr;
  const std::map<uint32_t, recording::UnknownCounts>* unknown = nullptr;
};

using StallAtPc = std::pair<uint32_t, model::Stall>;

std::vector<StallAtPc> WeighStalls(const FunctionFacts& facts, const model::StallNames& names,
                                   SampleWeights& weights) {
  std::vector<StallAtPc> stalls;
  for (const SampleSet& set : facts.samples) {
    for (const auto& [reason, by_pc] : *set.samples) {
      const model::StallKey key = names.KeyOf(reason);
      // A warp that has just issued an instruction is reported at the one that follows it in
      // memory, even after a taken branch or an exit.
      const uint32_t late = key.reason == model::kSelected ? symbolize::kInstructionBytes : 0;
      for (const auto& [pc, count] : by_pc) {
        const auto [samples, not_issued] = weights.Weigh(set.period, count);
        stalls.emplace_back(pc - std::min(pc, late), model::Stall{key, samples, not_issued});
      }
    }
  }
  return stalls;
}

// Each pc that has samples, counts or unknown counts, in order.
std::vector<uint32_t> MentionedPcs(const FunctionFacts& facts, std::span<const StallAtPc> stalls) {
  std::vector<uint32_t> pcs;
  for (const auto& [pc, stall] : stalls) pcs.push_back(pc);
  if (facts.counts != nullptr) {
    for (const model::MetricRow& metric : model::kMetrics) {
      const auto by_pc = facts.counts->find(metric.recorded_as);
      if (by_pc == facts.counts->end()) continue;
      for (const auto& [pc, value] : by_pc->second) pcs.push_back(pc);
    }
  }
  if (facts.unknown != nullptr) {
    for (const auto& [pc, unknown] : *facts.unknown) pcs.push_back(pc);
  }
  // They come as a few sorted runs, on which a merge sort is much the faster.
  std::stable_sort(pcs.begin(), pcs.end());
  pcs.erase(std::unique(pcs.begin(), pcs.end()), pcs.end());
  return pcs;
}

std::vector<Section::Row> ReadRows(const FunctionFacts& facts, const model::Counts& zero,
                                   const model::StallNames& names, SampleWeights& weights) {
  const std::vector<StallAtPc> stalls = WeighStalls(facts, names, weights);
  const std::vector<uint32_t> pcs = MentionedPcs(facts, stalls);
  std::vector<Section::Row> rows;
  rows.reserve(pcs.size());
  for (const uint32_t pc : pcs) rows.push_back({pc, {.counts = zero}});
  size_t next = 0;  // The row after the last one found, which is usually the one wanted.
  const auto cost_at = [&](uint32_t pc) -> model::Cost& {
    if (next == pcs.size() || pcs[next] != pc) {
      next = std::lower_bound(pcs.begin(), pcs.end(), pc) - pcs.begin();
    }
    return rows[next++].cost;
  };
  for (const auto& [pc, stall] : stalls) cost_at(pc).AddStall(stall);
  if (facts.counts == nullptr) return rows;
  for (model::Metric metric = 0; metric < model::kMetricCount; ++metric) {
    const auto by_pc = facts.counts->find(model::kMetrics[metric].recorded_as);
    if (by_pc == facts.counts->end()) continue;
    for (const auto& [pc, value] : by_pc->second) cost_at(pc).counts.Set(metric, value);
  }
  return rows;
}

// What must be known to count the accesses of an instruction. A generic access may reach any
// memory, and so may an instruction that could not be decoded.
std::vector<model::Needs> NeedsOfAccess(const symbolize::DecodedInstruction& instruction) {
  using enum model::Needs;
  const std::string_view opcode = instruction.opcode;
  if (opcode.starts_with("UBLK") || opcode.starts_with("UTMA")) return {kCopySizes};
  switch (instruction.operation) {
    case Operation::kSharedLoad:
    case Operation::kSharedStore:
    case Operation::kSharedAtomic:
      return {kSharedAddresses};
    case Operation::kLocalLoad:
    case Operation::kLocalStore:
      return {kLocalAddresses};
    default:
      break;
  }
  if (opcode == "LDGSTS") return {kGlobalAddresses, kSharedAddresses};
  constexpr std::array<std::string_view, 5> kGlobalOnly{"LDG", "STG", "ATOMG", "RED", "REDG"};
  if (std::ranges::count(kGlobalOnly, opcode) > 0) return {kGlobalAddresses};
  return {kGlobalAddresses, kSharedAddresses, kLocalAddresses};
}

}  // namespace

void Section::MarkUnknown(uint32_t pc, const recording::UnknownCounts& why) {
  using recording::UnknownCounts;
  const auto row = std::ranges::lower_bound(rows, pc, {}, &Row::pc);
  if (row == rows.end() || row->pc != pc || why.parts == 0) return;
  model::Counts& counts = row->cost.counts;
  if (!counts.any_known()) return;
  unknown[pc] = why;
  if ((why.parts & UnknownCounts::kExecutions) != 0) counts = {};
  if ((why.parts & UnknownCounts::kPredication) != 0) counts.Forget(model::Needs::kPredicates);
  if ((why.parts & UnknownCounts::kAccesses) != 0) {
    const symbolize::DecodedInstruction* decoded = DecodedAt(pc);
    for (const model::Needs needs :
         NeedsOfAccess(decoded != nullptr ? *decoded : symbolize::DecodedInstruction{})) {
      counts.Forget(needs);
    }
  }
}

const model::Cost* Section::CostAt(uint64_t pc) const {
  const auto row =
      std::partition_point(rows.begin(), rows.end(), [&](const Row& row) { return row.pc < pc; });
  return row != rows.end() && row->pc == pc ? &row->cost : nullptr;
}

bool Section::HasUnknownEffect(uint32_t pc) const {
  using recording::UnknownCounts;
  const auto found = unknown.find(pc);
  return found != unknown.end() &&
         (found->second.parts & (UnknownCounts::kExecutions | UnknownCounts::kPredication)) != 0;
}

const symbolize::DecodedInstruction* Section::DecodedAt(uint32_t pc) const {
  if (code == nullptr) return nullptr;
  const std::span<const symbolize::DecodedInstruction> instructions = code->instructions();
  const uint32_t index = pc / symbolize::kInstructionBytes;
  return index < instructions.size() ? &instructions[index] : nullptr;
}

const symbolize::Subroutine* Section::SubroutineAt(uint32_t pc) const {
  return symbol.function == nullptr ? nullptr : symbolize::FindSubroutine(*symbol.function, pc);
}

const Section::AsyncWait* Section::AsyncWaitAt(uint32_t pc) const {
  const auto found = async_wait_by_pc.find(pc);
  return found == async_wait_by_pc.end() ? nullptr : &async_waits[found->second];
}

const std::map<uint32_t, uint64_t>& Section::Studied(const std::string& metric) const {
  static const auto* const kNone = new std::map<uint32_t, uint64_t>;
  if (emulated == nullptr) return *kNone;
  const auto found = emulated->find(metric);
  return found == emulated->end() ? *kNone : found->second;
}

uint32_t Section::WarpsAt(uint32_t pc) const {
  if (emulated == nullptr) return 0;
  if (const AsyncWait* wait = AsyncWaitAt(pc)) return wait->warps;
  if (!Studied(recording::metric::kInstructions).contains(pc)) return 0;
  const std::map<uint32_t, uint64_t>& changes = Studied(recording::studied::kWarps);
  const auto after = changes.upper_bound(pc);
  return after == changes.begin() ? 0 : std::prev(after)->second;
}

std::vector<Section> ReadSections(const recording::FunctionKey& kernel, const KernelFacts& facts,
                                  const model::Counts& zero, const model::StallNames& stall_names,
                                  SampleWeights& weights, Symbols& symbols) {
  FunctionFacts own{.samples = facts.samples};
  std::map<recording::FunctionKey, FunctionFacts> callees;
  for (const auto& [callee, by_period] : facts.callee_samples) {
    for (const auto& [period, samples] : by_period) {
      callees[callee].samples.push_back({period, &samples});
    }
  }
  if (zero.any_known()) {
    for (const auto& [function, counts] : facts.counted->functions) {
      (function.name == kernel.name ? own : callees[function]).counts = &counts;
    }
    for (const auto& [function, unknown] : facts.counted->unknown) {
      (function.name == kernel.name ? own : callees[function]).unknown = &unknown;
    }
  }
  std::vector<Section> sections;
  const auto add = [&](const recording::FunctionKey& function, const FunctionFacts& recorded) {
    Section& section = sections.emplace_back();
    section.key = &symbols.Keep(function);
    section.symbol = symbols.Find(function);
    section.rows = ReadRows(recorded, zero, stall_names, weights);
    if (!section.rows.empty() || !callees.empty()) section.code = symbols.Decode(section.symbol);
    if (facts.emulated != nullptr) {
      for (const auto& [key, counts] : facts.emulated->functions) {
        if (key.name == function.name) section.emulated = &counts;
      }
    }
    FindAsyncWaits(section);
    if (recorded.unknown == nullptr) return;
    for (const auto& [pc, unknown] : *recorded.unknown) section.MarkUnknown(pc, unknown);
  };
  add(kernel, own);
  for (const auto& [callee, recorded] : callees) add(callee, recorded);
  return sections;
}

}  // namespace warpline::attribution
