#ifndef WARPLINE_ATTRIBUTION_GATHER_SAMPLING_OUTCOME_H_
#define WARPLINE_ATTRIBUTION_GATHER_SAMPLING_OUTCOME_H_

#include <cstdint>
#include <optional>

#include "recording/loss.h"
#include "recording/recording.h"

namespace warpline::attribution {

// The one place that judges whether sampling worked.
//
// Samples can be missing in two ways. Some may have been lost while sampling ran, which makes the
// rest too few for the time that they cover. Or sampling may have been off for a while, which
// leaves the samples of the other launches whole.
class SamplingOutcome {
 public:
  explicit SamplingOutcome(const recording::Recording& recording);

  // Whether sampling ran on this GPU and lost next to nothing, so that its samples measure how busy
  // it was in the launches that were sampled.
  bool IsComplete(const recording::Gpu& gpu) const { return lost_few_ && !FailedOn(gpu); }

  // How many samples are missing in either way. Empty if that cannot be told.
  std::optional<uint64_t> lost_samples() const { return was_off_ ? std::nullopt : lost_; }

  // The samples that fell in code which CUPTI does not name. They are not lost, but have no kernel.
  uint64_t foreign_samples() const { return foreign_; }
  // Their share of all samples that were drawn.
  double foreign_share() const { return foreign_share_; }

  // The longest period that would give about a thousand samples where `period` gives `samples`, or
  // else the shortest that is sure not to overflow the buffer. Empty if that is no shorter.
  std::optional<uint32_t> BetterPeriod(uint32_t period, double samples) const;

 private:
  bool FailedOn(const recording::Gpu& gpu) const;

  bool had_problems_;
  uint64_t foreign_;
  double foreign_share_ = 0;
  double all_samples_ = 0;
  std::optional<uint64_t> lost_;  // While sampling ran.
  bool lost_few_ = false;
  bool was_off_ = false;
};

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_SAMPLING_OUTCOME_H_
