#include "attribution/cost.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace warpline::attribution {
namespace {

namespace metric = recording::metric;

constexpr std::array<std::pair<const char*, uint64_t Counts::*>, 3> kBasicMetrics{{
    {metric::kInstructions, &Counts::instructions},
    {metric::kThreads, &Counts::threads},
    {metric::kThreadsPredicatedOn, &Counts::threads_predicated_on},
}};

constexpr std::array<std::pair<const char*, std::optional<uint64_t> Counts::*>, 8> kOptionalMetrics{
    {
        {metric::kGlobalRequests, &Counts::global_requests},
        {metric::kGlobalSectors, &Counts::global_sectors},
        {metric::kGlobalSectorsIdeal, &Counts::global_sectors_ideal},
        {metric::kSharedWavefronts, &Counts::shared_wavefronts},
        {metric::kSharedWavefrontsIdeal, &Counts::shared_wavefronts_ideal},
        {metric::kLocalSectors, &Counts::local_sectors},
        {metric::kDivergentBranches, &Counts::divergent_branches},
        {metric::kBulkCopyBytes, &Counts::bulk_copy_bytes},
    }};

// Calls visit(a's field, b's field) for each metric that both know.
template <typename A, typename B, typename Visit>
void ForEachMetric(A& a, B& b, Visit visit) {
  for (const auto& [name, field] : kBasicMetrics) visit(a.*field, b.*field);
  for (const auto& [name, field] : kOptionalMetrics) {
    auto& in_a = a.*field;
    auto& in_b = b.*field;
    if (in_a && in_b) visit(*in_a, *in_b);
  }
}

template <typename ByNameAndPc>
void AppendPcs(const ByNameAndPc* facts, std::vector<uint32_t>& pcs) {
  if (facts == nullptr) return;
  for (const auto& [name, by_pc] : *facts) {
    for (const auto& [pc, value] : by_pc) pcs.push_back(pc);
  }
}

void AddCounts(Counts& into, const Counts& part) {
  for (const auto& [name, field] : kOptionalMetrics) {
    if (!(part.*field)) (into.*field).reset();
  }
  ForEachMetric(into, part, [](uint64_t& a, uint64_t b) { a += b; });
  into.predication_known &= part.predication_known;
  if (!into.predication_known) into.threads_predicated_on = 0;
}

struct Spaces {
  bool global = true;
  bool shared = true;
  bool local = true;
};

// The memory that an instruction may reach. A generic access may reach any.
Spaces SpacesOf(const symbolize::DecodedInstruction& instruction) {
  switch (instruction.operation) {
    case Operation::kSharedLoad:
    case Operation::kSharedStore:
    case Operation::kSharedAtomic:
      return {.global = false, .local = false};
    case Operation::kLocalLoad:
    case Operation::kLocalStore:
      return {.global = false, .shared = false};
    default:
      break;
  }
  if (instruction.opcode == "LDGSTS") return {.local = false};
  constexpr std::array kGlobalOnly{"LDG", "STG", "ATOMG", "RED", "REDG"};
  const bool global_only =
      std::find(kGlobalOnly.begin(), kGlobalOnly.end(), instruction.opcode) != kGlobalOnly.end();
  return {.shared = !global_only, .local = !global_only};
}

}  // namespace

std::optional<Counts> ZeroCounts(const std::set<std::string>& metrics) {
  for (const auto& [name, field] : kBasicMetrics) {
    if (!metrics.contains(name)) return std::nullopt;
  }
  Counts zero;
  for (const auto& [name, field] : kOptionalMetrics) {
    if (metrics.contains(name)) zero.*field = 0;
  }
  return zero;
}

std::vector<Instruction> CostsByPc(const FunctionFacts& facts, const std::optional<Counts>& zero,
                                   SampleWeights& weights) {
  const recording::FunctionCounts* counts = facts.counts;
  std::vector<uint32_t> pcs;
  for (const SampleSet& set : facts.samples) AppendPcs(set.samples, pcs);
  AppendPcs(counts, pcs);
  if (facts.unknown != nullptr) {
    for (const auto& [pc, unknown] : *facts.unknown) pcs.push_back(pc);
  }
  std::sort(pcs.begin(), pcs.end());
  pcs.erase(std::unique(pcs.begin(), pcs.end()), pcs.end());

  std::vector<Instruction> rows(pcs.size());
  for (size_t i = 0; i < pcs.size(); ++i) {
    rows[i].pc = pcs[i];
    rows[i].cost.counts = zero;
  }
  const auto cost_at = [&](uint32_t pc) -> Cost& {
    return rows[std::lower_bound(pcs.begin(), pcs.end(), pc) - pcs.begin()].cost;
  };
  for (const SampleSet& set : facts.samples) {
    for (const auto& [reason, by_pc] : *set.samples) {
      for (const auto& [pc, count] : by_pc) {
        const auto [samples, not_issued] = weights.Weigh(set.period, count);
        if (samples == 0) continue;
        AddCost(cost_at(pc),
                {.samples = samples, .stalls = {{reason, samples, not_issued}}, .counts = zero});
      }
    }
  }
  if (counts != nullptr && zero) {
    const auto fill = [&](const char* name, auto field) {
      const auto by_pc = counts->find(name);
      if (by_pc == counts->end()) return;
      for (const auto& [pc, value] : by_pc->second) {
        if (auto& into = cost_at(pc).counts) (*into).*field = value;
      }
    };
    for (const auto& [name, field] : kBasicMetrics) fill(name, field);
    for (const auto& [name, field] : kOptionalMetrics) {
      if ((*zero).*field) fill(name, field);
    }
  }
  return rows;
}

void Forget(uint8_t parts, const symbolize::DecodedInstruction* decoded, Cost& cost) {
  using recording::UnknownCounts;
  if ((parts & UnknownCounts::kExecutions) != 0) cost.counts.reset();
  if (!cost.counts) return;
  Counts& counts = *cost.counts;
  if ((parts & UnknownCounts::kPredication) != 0) {
    counts.predication_known = false;
    counts.threads_predicated_on = 0;
    counts.divergent_branches.reset();
  }
  if ((parts & UnknownCounts::kAccesses) == 0) return;
  if (decoded != nullptr &&
      (decoded->opcode.starts_with("UBLK") || decoded->opcode.starts_with("UTMA"))) {
    return counts.bulk_copy_bytes.reset();
  }
  const Spaces spaces = decoded != nullptr ? SpacesOf(*decoded) : Spaces{};
  if (spaces.global) {
    counts.global_requests = counts.global_sectors = counts.global_sectors_ideal = std::nullopt;
  }
  if (spaces.shared) counts.shared_wavefronts = counts.shared_wavefronts_ideal = std::nullopt;
  if (spaces.local) counts.local_sectors.reset();
}

std::optional<uint64_t> EffectiveExecutions(const Cost& cost) {
  if (!cost.counts) return std::nullopt;
  const bool all_off = cost.counts->predication_known && cost.counts->threads_predicated_on == 0;
  return all_off ? 0 : cost.counts->instructions;
}

void AddCost(Cost& into, const Cost& part) {
  into.time_ns += part.time_ns;
  into.caused_ns += part.caused_ns;
  into.samples += part.samples;
  for (const Stall& stall : part.stalls) {
    const auto at =
        std::lower_bound(into.stalls.begin(), into.stalls.end(), stall,
                         [](const Stall& a, const Stall& b) { return a.reason < b.reason; });
    if (at == into.stalls.end() || at->reason != stall.reason) {
      into.stalls.insert(at, stall);
    } else {
      at->samples += stall.samples;
      at->not_issued += stall.not_issued;
    }
  }
  if (!part.counts) {
    into.counts.reset();
  } else if (into.counts) {
    AddCounts(*into.counts, *part.counts);
  }
}

Cost TakeCost(Cost& from, Portion& portion) {
  if (portion.fraction() >= 1) return std::exchange(from, {});
  Cost taken;
  for (Stall& stall : from.stalls) {
    const uint64_t samples = portion.Of(stall.samples);
    if (samples == 0) continue;
    const uint64_t not_issued = Scale(stall.not_issued, samples, stall.samples);
    taken.stalls.push_back({stall.reason, samples, not_issued});
    taken.samples += samples;
    stall.samples -= samples;
    stall.not_issued -= not_issued;
  }
  from.samples -= taken.samples;
  std::erase_if(from.stalls, [](const Stall& stall) { return stall.samples == 0; });

  taken.counts = from.counts;
  if (from.counts && taken.counts) {
    // Every metric follows the executions, so that ratios such as threads a warp stay as they are.
    const uint64_t all = from.counts->instructions;
    const uint64_t some = Portion(portion.fraction()).Of(all);
    ForEachMetric(*taken.counts, *from.counts, [&](uint64_t& to, uint64_t& left) {
      to = all == 0 ? 0 : Scale(left, some, all);
      left -= to;
    });
  }
  return taken;
}

bool IsEmpty(const Cost& cost) {
  bool empty = cost.samples == 0;
  if (empty && cost.counts) {
    ForEachMetric(*cost.counts, *cost.counts,
                  [&](uint64_t value, uint64_t) { empty = empty && value == 0; });
  }
  return empty;
}

void RankStalls(Cost& cost) {
  std::sort(cost.stalls.begin(), cost.stalls.end(), [](const Stall& a, const Stall& b) {
    return std::tie(b.samples, a.reason) < std::tie(a.samples, b.reason);
  });
}

}  // namespace warpline::attribution
