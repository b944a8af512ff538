#include "sampling/sources/counters/sample_join.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "recording/merge.h"

namespace warpline::sampling {
namespace {

// By how much the times of samples and of the trace may disagree. On an H100 that was 0.3 us.
constexpr uint64_t kClockDoubtNs = 1000;
// Further than this from both of its ends, a launch that is running has a warp on some SM.
constexpr uint64_t kIdleEdgeNs = 10'000;

// A launch moves nothing for about this long at each of its ends. Without the samples there, its
// rates read high by that part of its time.
constexpr double kQuietEdgeNs = 1250;
// The error that this may cause.
constexpr double kMostError = 0.04;
// The part of a kernel's sampled time that may lie in samples which it shares with other work.
constexpr double kMostLostTime = 0.2;

// How much of a kernel's time its samples must cover: in the end, and before that.
constexpr uint64_t kLeastCoveredNs = 20'000;
constexpr uint64_t kLeastCoveredEarlyNs = 5'000'000;

void FindNear(const WorkHistory& history, const cuda::PmSample& sample,
              std::vector<FinishedWork>& near) {
  history.Find(sample.start_ns - std::min(sample.start_ns, kClockDoubtNs),
               sample.end_ns + kClockDoubtNs, near);
}

uint64_t TimeIn(const cuda::PmSample& sample, const FinishedWork& work) {
  const uint64_t start_ns = std::max(sample.start_ns, work.start_ns);
  return std::max(start_ns, std::min(sample.end_ns, work.end_ns)) - start_ns;
}

uint64_t EdgesIn(const cuda::PmSample& sample, const FinishedWork& work) {
  return (sample.start_ns <= work.start_ns && work.start_ns < sample.end_ns ? 1 : 0) +
         (sample.start_ns < work.end_ns && work.end_ns <= sample.end_ns ? 1 : 0);
}

std::optional<uint64_t> Rounded(const std::optional<double>& value) {
  return value ? std::optional<uint64_t>(std::llround(*value)) : std::nullopt;
}

}  // namespace

// The trace knows only this process's work, and its clock could drift from the samples'. Either
// shows as SMs that are idle in the middle of a launch, or active just beside it.
void SampleJoin::DisownContradicted(std::span<const cuda::PmSample> samples, WorkHistory& history) {
  std::vector<FinishedWork> near;
  for (const cuda::PmSample& sample : samples) {
    FindNear(history, sample, near);
    if (near.empty() && sample.HasActiveSms()) {
      ++unexplained_samples_;
      const uint64_t reach_ns = sample.end_ns - sample.start_ns + kClockDoubtNs;
      history.Find(sample.start_ns - std::min(sample.start_ns, reach_ns), sample.end_ns + reach_ns,
                   near);
    } else if (near.empty() || sample.HasActiveSms() ||
               near.front().start_ns + kIdleEdgeNs > sample.start_ns ||
               near.front().end_ns < sample.end_ns + kIdleEdgeNs) {
      continue;
    }
    for (const FinishedWork& work : near) {
      if (work.kernel == nullptr) continue;
      history.Add({work.start_ns, work.end_ns});
      ++disowned_launches_;
    }
  }
}

void SampleJoin::Add(Sums& sums, const cuda::PmSample& sample, uint64_t kernel_ns,
                     double launches) {
  cuda::PmValues values = sample.values;
  if (std::optional<double>& tensor = values[cuda::kTensorPercent]) {
    *tensor *= static_cast<double>(sample.end_ns - sample.start_ns) / 100;
  }
  for (size_t counter = 0; counter < cuda::kPmCounters && sums.samples > 0; ++counter) {
    std::optional<double>& value = values[counter];
    const std::optional<double>& earlier = sums.values[counter];
    value = value && earlier ? std::optional(*value + *earlier) : std::nullopt;
  }
  sums = {sums.ns + kernel_ns, sums.samples + 1, sums.launches + launches, values};
}

void SampleJoin::AddSample(const cuda::PmSample& sample, std::span<const FinishedWork> near) {
  const recording::FunctionKey* const first = near.front().kernel;
  const bool is_shared =
      first == nullptr ||
      std::ranges::any_of(near, [&](const FinishedWork& work) { return work.kernel != first; });
  uint64_t kernel_ns = 0;
  double launches = 0;
  for (const FinishedWork& work : near) {
    if (work.kernel == nullptr) continue;
    KernelSums& sums = kernels_[work.kernel];
    (is_shared ? sums.lost_ns : kernel_ns) += TimeIn(sample, work);
    launches += static_cast<double>(TimeIn(sample, work)) /
                static_cast<double>(std::max<uint64_t>(1, work.end_ns - work.start_ns));
    (is_shared ? sums.lost_edges : sums.edges) += EdgesIn(sample, work);
  }
  if (is_shared) return;
  KernelSums& sums = kernels_[first];
  Add(sums.all, sample, kernel_ns, launches);
  Add(sums.untaken, sample, kernel_ns, launches);
}

void SampleJoin::AddWindow(std::span<const cuda::PmSample> samples, WorkHistory& history) {
  samples_ += samples.size();
  DisownContradicted(samples, history);
  std::vector<FinishedWork> near;
  for (const cuda::PmSample& sample : samples) {
    FindNear(history, sample, near);
    if (!near.empty()) AddSample(sample, near);
  }
}

bool SampleJoin::IsEnough(const KernelSums& sums, bool is_last) {
  const auto sampled_ns = static_cast<double>(sums.all.ns + sums.lost_ns);
  return sums.all.ns >= (is_last ? kLeastCoveredNs : kLeastCoveredEarlyNs) &&
         static_cast<double>(sums.lost_ns) <= kMostLostTime * sampled_ns &&
         static_cast<double>(sums.lost_edges) * kQuietEdgeNs <= kMostError * sampled_ns;
}

std::map<recording::FunctionKey, recording::KernelCounters> SampleJoin::Take(bool is_last) {
  recording::Recording taken;
  for (auto& [kernel, sums] : kernels_) {
    if (sums.untaken.samples == 0 || !IsEnough(sums, is_last)) continue;
    const Sums fresh = std::exchange(sums.untaken, {});
    const recording::KernelCounters counters{
        .ns = fresh.ns,
        .samples = fresh.samples,
        .launch_millionths = static_cast<uint64_t>(std::llround(1e6 * fresh.launches)),
        .dram_read_bytes = Rounded(fresh.values[cuda::kDramReadBytes]),
        .dram_written_bytes = Rounded(fresh.values[cuda::kDramWrittenBytes]),
        .l2_sectors = Rounded(fresh.values[cuda::kL2Sectors]),
        .l1_sectors = Rounded(fresh.values[cuda::kL1Sectors]),
        .tensor_busy_ns = Rounded(fresh.values[cuda::kTensorPercent])};
    // A kernel has another address on each GPU.
    recording::Merge(taken, {.counters = {{*kernel, counters}}});
    gave_figures_ = true;
  }
  return std::move(taken.counters);
}

std::vector<std::string> SampleJoin::Describe() const {
  std::vector<std::string> lines{
      absl::StrCat(samples_, " samples were joined; ", unexplained_samples_,
                   " show work that the trace lacks, and ", disowned_launches_,
                   " launches were contradicted by them")};
  for (const auto& [kernel, sums] : kernels_) {
    lines.push_back(absl::StrCat(
        kernel->name, IsEnough(sums, true) ? " has enough: " : " has too little: ", sums.all.ns,
        " ns and ", sums.edges, " edges in ", sums.all.samples, " samples, with ", sums.lost_ns,
        " ns and ", sums.lost_edges, " edges lost"));
  }
  return lines;
}

}  // namespace warpline::sampling
