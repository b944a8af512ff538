#include "attribution/gather/sampling_outcome.h"

#include <algorithm>
#include <string>

namespace warpline::attribution {
namespace {

// Samples count as complete if at most one was lost for this many that were kept.
constexpr double kSamplesForOneLost = 50;

uint64_t LossCount(const recording::Recording& recording, const recording::LossInfo& info) {
  const auto found = recording.losses.find(std::string(info.code));
  return found == recording.losses.end() ? 0 : found->second;
}

std::optional<uint64_t> LostWhileSampling(const recording::Recording& recording) {
  namespace loss = recording::loss;
  for (const recording::LossInfo& of_unknown_size :
       {loss::kOverflow, loss::kFailedRead, loss::kTail}) {
    if (LossCount(recording, of_unknown_size) > 0) return std::nullopt;
  }
  for (const auto& [id, process] : recording.processes) {
    if (!process.info.complete && !recording::IsFurtherRun(process.info.collect)) {
      return std::nullopt;
    }
  }
  return LossCount(recording, loss::kDroppedSamples);
}

bool IsFault(const recording::Problem& problem) {
  return problem.code != recording::kSourcesWithheld && problem.code != recording::kStillAttached &&
         problem.code != recording::kCountersIncomplete;
}

bool LeftLaunchesUnsampled(const recording::Problem& problem) {
  return problem.code == "sampling_delayed" || problem.code == recording::kCuptiDetached ||
         problem.code == recording::kRunUnfinished;
}

}  // namespace

SamplingOutcome::SamplingOutcome(const recording::Recording& recording)
    : had_problems_(std::ranges::any_of(recording.problems, IsFault)),
      foreign_(LossCount(recording, recording::loss::kForeignSamples)),
      lost_(LostWhileSampling(recording)),
      was_off_(std::ranges::any_of(recording.problems, LeftLaunchesUnsampled)) {
  double samples = 0;
  for (const auto& [id, process] : recording.processes) {
    for (const auto& [ordinal, gpu] : process.gpus) {
      for (const auto& [function, busy] : gpu.busy) samples += static_cast<double>(busy.samples);
      was_off_ |= !gpu.launches.empty() && FailedOn(gpu);
    }
  }
  lost_few_ = lost_ && static_cast<double>(*lost_) <= samples / kSamplesForOneLost;
  all_samples_ = samples + static_cast<double>(foreign_);
  if (foreign_ > 0) foreign_share_ = static_cast<double>(foreign_) / all_samples_;
}

std::optional<uint32_t> SamplingOutcome::BetterPeriod(uint32_t period, double samples) const {
  constexpr double kWantedSamples = 1000;
  constexpr double kSamplesInBuffer = 2e6;  // Half of what it holds.
  constexpr uint32_t kShortestPeriod = 8;
  uint32_t better = period;
  for (double gain = 1; better > kShortestPeriod && gain * samples < kWantedSamples &&
                        2 * gain * all_samples_ <= kSamplesInBuffer;
       gain *= 2) {
    --better;
  }
  return better < period ? std::optional(better) : std::nullopt;
}

// A GPU may have no sample merely because its kernels were short. That is a failure only if
// sampling never started there, or if collection reported a problem.
bool SamplingOutcome::FailedOn(const recording::Gpu& gpu) const {
  return gpu.busy.empty() && (gpu.period == 0 || had_problems_);
}

}  // namespace warpline::attribution
