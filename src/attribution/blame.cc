#include "attribution/blame.h"

#include <algorithm>

#include "attribution/apportion.h"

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
  if (cost == nullptr || !cost->counts || cost->counts->threads_predicated_on == 0) return 0;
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

}  // namespace

std::vector<Blame> BlameWaits(const Section& section, uint32_t pc, const Cost& cost) {
  std::vector<Blame> blames;
  if (section.DecodedAt(pc) == nullptr || cost.samples == 0) return blames;
  uint64_t left_ns = cost.time_ns;
  for (const Stall& stall : cost.stalls) {
    const bool long_wait = stall.reason == "long_scoreboard";
    if (!long_wait && stall.reason != "short_scoreboard") continue;
    const std::vector<uint32_t> producers = FittingProducers(section, pc, long_wait);
    std::vector<uint64_t> weights;
    weights.reserve(producers.size());
    for (const uint32_t producer : producers) weights.push_back(Burden(section.CostAt(producer)));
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

}  // namespace warpline::attribution
