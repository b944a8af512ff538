#include "attribution/breakdown/blame.h"

#include <algorithm>

#include "attribution/breakdown/late_warps.h"
#include "attribution/model/apportion.h"
#include "attribution/model/cost.h"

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

// Ranks how well a producer explains a wait, where 0 means not at all. A store ranks below a load,
// since its scoreboard only guards the registers that it reads and is free long before a load's
// data arrives. A generic load may be of shared memory, so it can explain a short wait.
int RankAsCause(Operation operation, bool long_wait) {
  if (GoesThroughL1(operation) == long_wait) return IsStore(operation) ? 2 : 3;
  return !long_wait || operation == Operation::kOther ? 1 : 0;
}

// An instruction's executions, multiplied by the ratio of its memory traffic to the ideal. It is 0
// if the executions are unknown.
uint64_t TrafficWeightedExecutions(const model::Counts& counts) {
  const uint64_t executions = counts.EffectiveExecutions().value_or(0);
  const uint64_t actual =
      counts.OrZero(model::kGlobalSectors) + counts.OrZero(model::kSharedWavefronts);
  const uint64_t ideal =
      counts.OrZero(model::kGlobalSectorsIdeal) + counts.OrZero(model::kSharedWavefrontsIdeal);
  return ideal > 0 && actual > ideal ? model::Scale(executions, actual, ideal) : executions;
}

// Of the instructions that the one at `pc` may wait for, those whose kind best explains the wait.
std::vector<uint32_t> LikeliestProducers(const Section& section, uint32_t pc, bool long_wait) {
  std::vector<uint32_t> candidates = section.code->Producers(pc);
  const uint32_t before = pc - symbolize::kInstructionBytes;
  if (const symbolize::DecodedInstruction* previous = section.DecodedAt(before);
      previous != nullptr && previous->awaits == symbolize::Awaits::kScoreboard) {
    std::ranges::copy(section.code->Producers(before), std::back_inserter(candidates));
  }
  std::vector<uint32_t> producers;
  int best = 1;
  for (const uint32_t producer : candidates) {
    const symbolize::DecodedInstruction* decoded = section.DecodedAt(producer);
    if (decoded == nullptr || section.SubroutineAt(producer) != section.SubroutineAt(pc)) continue;
    const int rank = RankAsCause(decoded->operation, long_wait);
    if (rank > best) producers.clear();
    best = std::max(best, rank);
    if (rank == best) producers.push_back(producer);
  }
  return producers;
}

// Producers are weighed by their executions and traffic. If the counts of one are unknown, all that
// may have run weigh the same, as they do in a kernel that was not counted.
std::vector<uint64_t> WeighProducers(const Section& section,
                                     const std::vector<uint32_t>& producers) {
  const auto unknown = [&](uint32_t pc) {
    return section.unknown.contains(pc) && !section.CostAt(pc)->counts.any_known();
  };
  const bool any_unknown = std::any_of(producers.begin(), producers.end(), unknown);
  std::vector<uint64_t> weights;
  weights.reserve(producers.size());
  for (const uint32_t pc : producers) {
    const model::Cost* cost = section.CostAt(pc);
    const uint64_t weight = cost == nullptr ? 0 : TrafficWeightedExecutions(cost->counts);
    weights.push_back(any_unknown ? uint64_t{weight > 0 || unknown(pc)} : weight);
  }
  return weights;
}

// Moves the time that instruction number `waiter` stalled for `reason` to the instructions at
// `producers`, and lists that in `waits`.
void Follow(Placement& placement, uint32_t waiter, model::StallReason reason,
            const std::vector<uint32_t>& producers, std::vector<model::Wait>& waits) {
  std::vector<PlacedInstruction>& all = placement.instructions();
  const Section& section = placement.sections()[all[waiter].section];
  const std::vector<uint64_t> shares =
      model::Apportion(UnmovedWaitNs(all[waiter].cost, reason), WeighProducers(section, producers));
  for (size_t i = 0; i < producers.size(); ++i) {
    if (shares[i] == 0 || producers[i] == all[waiter].pc) continue;
    const uint32_t producer = placement.FindBeside(waiter, producers[i]);
    CausedNs(all[waiter]) -= shares[i];
    CausedNs(all[producer]) += shares[i];
    waits.push_back({waiter, producer, shares[i], reason});
  }
}

void FollowWaits(Placement& placement, uint32_t waiter, std::vector<model::Wait>& waits) {
  const Section& section = placement.sections()[placement.instructions()[waiter].section];
  const uint32_t pc = placement.instructions()[waiter].pc;
  if (section.DecodedAt(pc) == nullptr) return;
  for (const model::StallReason reason : {model::kLongScoreboard, model::kShortScoreboard}) {
    if (UnmovedWaitNs(placement.instructions()[waiter].cost, reason) == 0) continue;
    Follow(placement, waiter, reason,
           LikeliestProducers(section, pc, /*long_wait=*/reason == model::kLongScoreboard), waits);
  }
  if (const Section::AsyncWait* wait = section.AsyncWaitAt(pc)) {
    Follow(placement, waiter, wait->reason, wait->causes, waits);
  }
}

uint64_t IssueSamples(const PlacedInstruction& instruction) {
  return instruction.cost.SamplesOf(model::kSelected);
}

bool IsGlobalWrite(const PlacedInstruction& instruction) {
  return instruction.operation == Operation::kGlobalStore ||
         instruction.operation == Operation::kGlobalAtomic;
}

uint64_t CountedWrites(const PlacedInstruction& instruction) {
  return IsGlobalWrite(instruction) ? TrafficWeightedExecutions(instruction.cost.counts) : 0;
}

// The weight of stores where some lack counts: 1 for each that is known to have run.
uint64_t OneIfItWrote(const PlacedInstruction& instruction) {
  const model::Cost& cost = instruction.cost;
  if (!IsGlobalWrite(instruction)) return 0;
  return (cost.counts.any_known() ? CountedWrites(instruction) : cost.samples) > 0 ? 1 : 0;
}

// Operations that share a pipe give the same result.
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

// Pools the time that the members stalled for `reason`, and shares it among them by `weight`. The
// time stays where it is if no member has any weight.
template <typename IsMember>
void Pool(std::span<PlacedInstruction> instructions, model::StallReason reason, IsMember is_member,
          uint64_t (*weight)(const PlacedInstruction&)) {
  std::vector<PlacedInstruction*> causes;
  std::vector<uint64_t> weights;
  for (PlacedInstruction& instruction : instructions) {
    if (!is_member(instruction) || weight(instruction) == 0) continue;
    causes.push_back(&instruction);
    weights.push_back(weight(instruction));
  }
  if (causes.empty()) return;
  uint64_t pool_ns = 0;
  for (PlacedInstruction& instruction : instructions) {
    if (!is_member(instruction)) continue;
    const uint64_t ns = UnmovedWaitNs(instruction.cost, reason);
    CausedNs(instruction) -= ns;
    pool_ns += ns;
  }
  if (pool_ns == 0) return;
  const std::vector<uint64_t> shares = model::Apportion(pool_ns, weights);
  for (size_t i = 0; i < causes.size(); ++i) CausedNs(*causes[i]) += shares[i];
}

bool IsSharedAccess(Operation operation) {
  return operation == Operation::kSharedLoad || operation == Operation::kSharedStore ||
         operation == Operation::kSharedAtomic;
}

// The turns that an instruction takes at the on-chip queue: one for each pass through shared
// memory, or else for each execution. Other instructions show that they use it by waiting for it.
std::optional<uint64_t> QueueTurns(const PlacedInstruction& instruction) {
  const model::Counts& counts = instruction.cost.counts;
  if (IsSharedAccess(instruction.operation) || counts.OrZero(model::kSharedWavefronts) > 0) {
    return counts[model::kSharedWavefronts];
  }
  return instruction.cost.SamplesOf(model::kMioThrottle) > 0 ? counts.EffectiveExecutions() : 0;
}

// The extra passes of a bank conflict keep the on-chip queue full, and whichever instruction comes
// next waits. So those passes take their share of all waiting for the queue, and the rest stays.
void BlameBankConflicts(std::span<PlacedInstruction> instructions) {
  double turns = 0;
  double extra_turns = 0;
  std::vector<uint64_t> weights;
  weights.reserve(instructions.size());
  for (const PlacedInstruction& instruction : instructions) {
    const std::optional<uint64_t> own = QueueTurns(instruction);
    if (!own) return;
    turns += static_cast<double>(*own);
    extra_turns += instruction.cost.counts.ExcessWavefronts();
    weights.push_back(model::Round(instruction.cost.counts.ExcessWavefronts()));
  }
  if (extra_turns == 0) return;
  model::Portion due_to_conflicts(extra_turns / turns);
  uint64_t pool_ns = 0;
  for (PlacedInstruction& instruction : instructions) {
    const uint64_t ns = due_to_conflicts.Of(UnmovedWaitNs(instruction.cost, model::kMioThrottle));
    if (ns > 0) CausedNs(instruction) -= ns;
    pool_ns += ns;
  }
  const std::vector<uint64_t> shares = model::Apportion(pool_ns, weights);
  for (size_t i = 0; i < instructions.size(); ++i) {
    if (shares[i] > 0) CausedNs(instructions[i]) += shares[i];
  }
}

}  // namespace

uint64_t UnmovedWaitNs(const model::Cost& cost, model::StallReason reason) {
  const uint64_t samples = cost.SamplesOf(reason);
  if (samples == 0 || !cost.time) return 0;
  return std::min(cost.time->caused_ns, model::Scale(cost.time->spent_ns, samples, cost.samples));
}

uint64_t& CausedNs(PlacedInstruction& instruction) {
  std::optional<model::Time>& time = instruction.cost.time;
  // Only a producer that was just added has no time yet. It drew no sample, so it spent none.
  return (time ? *time : time.emplace()).caused_ns;
}

std::vector<model::Wait> MoveWaitsToTheirCauses(Placement& placement) {
  std::vector<model::Wait> waits;
  const size_t waiters = placement.instructions().size();  // Producers may be added after these.
  for (uint32_t waiter = 0; waiter < waiters; ++waiter) FollowWaits(placement, waiter, waits);
  if (placement.sections()[0].code == nullptr) return waits;
  BlamePooledWaits(placement.instructions());
  BlameLateWarps(placement, waits);
  return waits;
}

void BlamePooledWaits(std::span<PlacedInstruction> instructions) {
  const auto all = [](const PlacedInstruction&) { return true; };
  const bool writes_counted = std::ranges::none_of(instructions, [](const PlacedInstruction& each) {
    return !each.cost.counts.any_known() && OneIfItWrote(each) > 0;
  });
  Pool(instructions, model::kDrain, all, writes_counted ? CountedWrites : OneIfItWrote);
  // Schedulers favour old warps, so new ones queue at a busy kernel's first instructions.
  Pool(instructions, model::kNotSelected, all, IssueSamples);
  for (const Operation pipe : {Operation::kFloat32, Operation::kInteger, Operation::kFloat64,
                               Operation::kSpecialFunction, Operation::kTensor}) {
    const auto uses_pipe = [pipe](const PlacedInstruction& each) {
      return PipeOf(each.operation) == pipe;
    };
    Pool(instructions, model::kMathPipeThrottle, uses_pipe, IssueSamples);
  }
  BlameBankConflicts(instructions);
}

}  // namespace warpline::attribution
