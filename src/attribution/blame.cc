#include "attribution/blame.h"

#include <algorithm>
#include <string_view>

#include "attribution/apportion.h"
#include "attribution/cost.h"
#include "attribution/stall_samples.h"

namespace warpline::attribution {
namespace {

bool GoesThroughL1(Operation operation) {
  switch (operation) {
    case Operation::kGlobalLoad:
    case Operation::kGlobalStore:
    case Operation::kGlobalAtomic:
    case Operation::kLocalLoad:
    case Operation::kLocalStore:
    case Operation::kTexture:
      return true;
    default:
      return false;
  }
}

bool IsStore(Operation operation) {
  return operation == Operation::kGlobalStore || operation == Operation::kLocalStore ||
         operation == Operation::kSharedStore;
}

// How well a producer explains a wait; 0 is not at all. A store's scoreboard only guards the
// registers that it reads, and is free long before a load's data arrives. A generic load may be of
// shared memory, so it can explain a short wait.
int Fit(Operation operation, bool long_wait) {
  if (GoesThroughL1(operation) == long_wait) return IsStore(operation) ? 2 : 3;
  return !long_wait || operation == Operation::kOther ? 1 : 0;
}

// Executions, each weighed by how many times more traffic it made than it had to.
uint64_t Burden(const Cost* cost) {
  if (cost == nullptr || !cost->counts || EffectiveExecutions(*cost) == 0) return 0;
  const Counts& counts = *cost->counts;
  const uint64_t actual = counts.global_sectors.value_or(0) + counts.shared_wavefronts.value_or(0);
  const uint64_t ideal =
      counts.global_sectors_ideal.value_or(0) + counts.shared_wavefronts_ideal.value_or(0);
  return ideal > 0 && actual > ideal ? Scale(counts.instructions, actual, ideal)
                                     : counts.instructions;
}

std::vector<uint32_t> FittingProducers(const Section& section, uint32_t pc, bool long_wait) {
  std::vector<uint32_t> producers;
  int best = 1;
  for (const uint32_t producer : section.code->Producers(pc)) {
    const symbolize::DecodedInstruction* decoded = section.DecodedAt(producer);
    if (decoded == nullptr || section.SubroutineAt(producer) != section.SubroutineAt(pc)) continue;
    const int fit = Fit(decoded->operation, long_wait);
    if (fit > best) producers.clear();
    best = std::max(best, fit);
    if (fit == best) producers.push_back(producer);
  }
  return producers;
}

// By burden. If one of them has unknown counts among others that have counts, all those that may
// have run weigh the same, as all producers do in a kernel that was not counted.
std::vector<uint64_t> WeighProducers(const Section& section,
                                     const std::vector<uint32_t>& producers) {
  const auto unknown = [&](uint32_t pc) {
    return section.unknown.contains(pc) && !section.CostAt(pc)->counts;
  };
  const bool any_unknown = std::any_of(producers.begin(), producers.end(), unknown);
  std::vector<uint64_t> weights;
  weights.reserve(producers.size());
  for (const uint32_t pc : producers) {
    const uint64_t burden = Burden(section.CostAt(pc));
    weights.push_back(any_unknown ? uint64_t{burden > 0 || unknown(pc)} : burden);
  }
  return weights;
}

uint64_t Issues(const Instruction& instruction) {
  return StallSamples(instruction.cost, "selected");
}

bool IsGlobalWrite(const Instruction& instruction) {
  return instruction.operation == Operation::kGlobalStore ||
         instruction.operation == Operation::kGlobalAtomic;
}

uint64_t Writes(const Instruction& instruction) {
  return IsGlobalWrite(instruction) ? Burden(&instruction.cost) : 0;
}

// Unless all have counts, every store that is known to have run has the same weight.
uint64_t HasWritten(const Instruction& instruction) {
  const Cost& cost = instruction.cost;
  return IsGlobalWrite(instruction) && (cost.counts ? Burden(&cost) : cost.samples) > 0 ? 1 : 0;
}

// One operation stands for all that share a pipe.
Operation PipeOf(Operation operation) {
  switch (operation) {
    case Operation::kFloat16:
    case Operation::kIntegerMultiply:
      return Operation::kFloat32;
    case Operation::kConversion:
      return Operation::kSpecialFunction;
    default:
      return operation;
  }
}

// Among the members, moves the time of one stall reason to where `weight` says. It stays where it
// is if no member has any weight.
template <typename IsMember>
void Pool(std::span<Instruction> instructions, std::string_view reason, IsMember is_member,
          uint64_t (*weight)(const Instruction&)) {
  std::vector<Cost*> causes;
  std::vector<uint64_t> weights;
  for (Instruction& instruction : instructions) {
    if (!is_member(instruction) || weight(instruction) == 0) continue;
    causes.push_back(&instruction.cost);
    weights.push_back(weight(instruction));
  }
  if (causes.empty()) return;
  uint64_t pool_ns = 0;
  for (Instruction& instruction : instructions) {
    Cost& cost = instruction.cost;
    if (cost.samples == 0 || !is_member(instruction)) continue;
    const uint64_t ns =
        std::min(cost.caused_ns, Scale(cost.time_ns, StallSamples(cost, reason), cost.samples));
    cost.caused_ns -= ns;
    pool_ns += ns;
  }
  const std::vector<uint64_t> shares = Apportion(pool_ns, weights);
  for (size_t i = 0; i < causes.size(); ++i) causes[i]->caused_ns += shares[i];
}

}  // namespace

std::vector<Blame> BlameWaits(const Section& section, uint32_t pc, const Cost& cost) {
  std::vector<Blame> blames;
  if (section.DecodedAt(pc) == nullptr || cost.samples == 0) return blames;
  uint64_t left_ns = cost.time_ns;
  for (const Stall& stall : cost.stalls) {
    const bool long_wait = stall.reason == "long_scoreboard";
    if (!long_wait && stall.reason != "short_scoreboard") continue;
    const std::vector<uint32_t> producers = FittingProducers(section, pc, long_wait);
    const std::vector<uint64_t> weights = WeighProducers(section, producers);
    const std::vector<uint64_t> shares =
        Apportion(std::min(left_ns, Scale(cost.time_ns, stall.samples, cost.samples)), weights);
    for (size_t i = 0; i < producers.size(); ++i) {
      if (shares[i] == 0 || producers[i] == pc) continue;
      blames.push_back({producers[i], shares[i]});
      left_ns -= shares[i];
    }
  }
  return blames;
}

void BlamePooledWaits(std::span<Instruction> instructions) {
  const auto all = [](const Instruction&) { return true; };
  const bool writes_counted = std::ranges::none_of(instructions, [](const Instruction& each) {
    return !each.cost.counts && HasWritten(each) > 0;
  });
  Pool(instructions, "drain", all, writes_counted ? Writes : HasWritten);
  // Schedulers favour old warps, so new ones queue at a busy kernel's first instructions.
  Pool(instructions, "not_selected", all, Issues);
  for (const Operation pipe : {Operation::kFloat32, Operation::kInteger, Operation::kFloat64,
                               Operation::kSpecialFunction, Operation::kTensor}) {
    const auto uses_pipe = [pipe](const Instruction& i) { return PipeOf(i.operation) == pipe; };
    Pool(instructions, "math_pipe_throttle", uses_pipe, Issues);
  }
}

}  // namespace warpline::attribution
