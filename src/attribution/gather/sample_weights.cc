#include "attribution/gather/sample_weights.h"

#include <algorithm>
#include <cmath>

#include "attribution/model/apportion.h"

namespace warpline::attribution {
namespace {

// This is months of one GPU's samples. Only a damaged recording has more at one instruction, and
// their sums would overflow.
constexpr uint64_t kMaxSamplesAtPc = uint64_t{1} << 46;

}  // namespace

double CyclesIn(uint32_t period) { return std::exp2(std::min(period, 31U)); }

double CountSamples(std::span<const SampleSet> sets) {
  double total = 0;
  for (const SampleSet& set : sets) {
    for (const auto& [reason, by_pc] : *set.samples) {
      for (const auto& [pc, count] : by_pc) {
        total += static_cast<double>(std::min(count.samples, kMaxSamplesAtPc));
      }
    }
  }
  return total;
}

SampleWeights::SampleWeights(std::span<const SampleSet> sets) {
  if (std::ranges::all_of(sets,
                          [&](const SampleSet& set) { return set.period == sets[0].period; })) {
    return;
  }
  double samples = 0;
  double cycles = 0;
  double squared_cycles = 0;
  for (const SampleSet& set : sets) {
    const double count = CountSamples({&set, 1});
    samples += count;
    cycles += count * CyclesIn(set.period);
    squared_cycles += count * CyclesIn(set.period) * CyclesIn(set.period);
  }
  if (samples == 0) return;
  for (const SampleSet& set : sets) {
    weight_by_period_[set.period] = CyclesIn(set.period) * samples / cycles;
  }
  effective_fraction_ = std::min(1.0, cycles * cycles / squared_cycles / samples);
}

recording::SampleCount SampleWeights::Weigh(uint32_t period, recording::SampleCount count) {
  count.samples = std::min(count.samples, kMaxSamplesAtPc);
  count.not_issued = std::min(count.not_issued, count.samples);
  if (weight_by_period_.empty() || count.samples == 0) return count;
  const auto drawn = static_cast<double>(count.samples);
  const double exact = drawn * weight_by_period_.at(period) + rounding_error_;
  const uint64_t samples = model::Round(exact);
  rounding_error_ = exact - static_cast<double>(samples);
  const double not_issued = static_cast<double>(count.not_issued) / drawn;
  return {samples, std::min(samples, model::Round(not_issued * static_cast<double>(samples)))};
}

}  // namespace warpline::attribution
