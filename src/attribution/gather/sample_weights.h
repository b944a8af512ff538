// Makes samples that were drawn at different periods comparable. Periods differ within one
// recording after the sample buffer overflowed, and between recordings that are merged.

#ifndef WARPLINE_ATTRIBUTION_GATHER_SAMPLE_WEIGHTS_H_
#define WARPLINE_ATTRIBUTION_GATHER_SAMPLE_WEIGHTS_H_

#include <cstdint>
#include <map>
#include <span>

#include "recording/recording.h"

namespace warpline::attribution {

// Samples of one function that were all drawn at one period.
struct SampleSet {
  uint32_t period = 0;
  const recording::FunctionSamples* samples = nullptr;
};

// The SM cycles that one sample stands for.
double CyclesIn(uint32_t period);

// The number of samples in all of `sets`, whatever their periods.
double CountSamples(std::span<const SampleSet> sets);

// Weighs each of a kernel's samples by the cycles that it stands for. The weights have a mean of 1,
// so the weighted samples add up to the number that was drawn. If all samples have one period, each
// has a weight of exactly 1.
class SampleWeights {
 public:
  // `sets` are all of the kernel's samples.
  explicit SampleWeights(std::span<const SampleSet> sets);

  // Rounds to whole samples, and carries the rounding error on to the next call.
  recording::SampleCount Weigh(uint32_t period, recording::SampleCount count);

  // Unequal weights make shares less certain. The weighted samples are as certain as this fraction
  // of their number would be at one period (Kish's effective sample size).
  double effective_fraction() const { return effective_fraction_; }

 private:
  std::map<uint32_t, double> weight_by_period_;  // Empty if there is only one period.
  double effective_fraction_ = 1;
  double rounding_error_ = 0;
};

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_SAMPLE_WEIGHTS_H_
