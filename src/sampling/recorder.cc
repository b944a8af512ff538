#include "sampling/recorder.h"

#include <unistd.h>

#include <algorithm>
#include <random>
#include <utility>

#include "base/clock.h"
#include "base/log.h"
#include "cuda/problem.h"
#include "recording/merge.h"

namespace warpline::sampling {
namespace {

constinit thread_local uint64_t setup_charged_ns = 0;

uint64_t RandomProcessId() {
  std::random_device source;
  return std::uniform_int_distribution<uint64_t>()(source);
}

}  // namespace

Recorder::Recorder(recording::ProcessInfo info, LaunchLedger* ledger)
    : process_id_(RandomProcessId()), ledger_(ledger), info_(std::move(info)) {}

void Recorder::AddProblem(const absl::Status& error) {
  const recording::Problem problem = cuda::ToProblem(error);
  MutexLock lock(mutex_);
  const bool is_new = pending_.problems.insert(problem).second;
  lock.Unlock();
  if (is_new) Log(problem.code, problem.message);
}

void Recorder::AddLoss(const recording::LossInfo& loss, uint64_t count) {
  if (count == 0) return;
  const MutexLock lock(mutex_);
  pending_.losses[std::string(loss.code)] += count;
}

void Recorder::AddDevice(uint32_t gpu, const recording::Device& device) {
  const MutexLock lock(mutex_);
  process_.gpus[gpu].device = device;
}

void Recorder::AddSamples(uint32_t gpu, uint32_t period, cuda::SampleBatch&& batch) {
  AddLoss(recording::loss::kDroppedSamples, batch.dropped);
  AddLoss(recording::loss::kForeignSamples, batch.foreign);
  AddLoss(recording::loss::kOverflow, batch.overflowed ? 1 : 0);
  AddLoss(recording::loss::kFailedRead, batch.failed ? 1 : 0);
  if (!batch.refusal.ok()) AddProblem(batch.refusal);
  recording::Recording samples;
  const MutexLock lock(mutex_);
  recording::Gpu& totals = process_.gpus[gpu];
  totals.period = std::max(totals.period, period);
  for (auto& [key, function] : batch.functions) {
    if (function.total == 0) continue;
    recording::BusyTime& busy = totals.busy[key];
    busy.samples += function.total;
    busy.sm_cycles += function.total << period;
    samples.samples.emplace(recording::SampleKey{key, process_id_, gpu, period},
                            std::move(function.samples));
  }
  recording::Merge(pending_, std::move(samples));
}

void Recorder::AddClockReading(uint32_t gpu, uint32_t khz) {
  const MutexLock lock(mutex_);
  ++process_.gpus[gpu].clock_readings;
  process_.gpus[gpu].clock_total_khz += khz;
}

void Recorder::NoteSeveralStreams(uint32_t gpu) {
  const MutexLock lock(mutex_);
  process_.gpus[gpu].several_streams = true;
}

void Recorder::AddCubin(recording::CubinId id, std::string image) {
  const MutexLock lock(mutex_);
  pending_.cubins.emplace(id, std::move(image));
}

void Recorder::AddCounts(const recording::FunctionKey& kernel, recording::CountedLaunch counts) {
  const MutexLock lock(mutex_);
  recording::MergeCounts(pending_, kernel, std::move(counts));
}

void Recorder::AddActivity(recording::Activity activity, std::string_view name) {
  MutexLock lock(mutex_);
  if (info_.collect != recording::Collect::kTimeline) return;
  if (activity_count_ == kMaxActivities) {
    lock.Unlock();
    return AddLoss(recording::loss::kActivitiesPastLimit);
  }
  ++activity_count_;
  if (!name.empty()) {
    const auto [entry, added] =
        name_ids_.try_emplace(absl::string_view(name.data(), name.size()), name_ids_.size() + 1);
    if (added) process_.names.emplace(entry->second, name);
    activity.name = entry->second;
  }
  process_.activities.push_back(activity);
}

Recorder::SetupStart Recorder::BeginSetup() { return {NowNs(), setup_charged_ns}; }

void Recorder::AddSetupTime(SetupStart start, std::string_view purpose) {
  const uint64_t now_ns = NowNs();
  const uint64_t charged_before_ns =
      std::exchange(setup_charged_ns, start.charged_ns + (now_ns - start.ns));
  MutexLock lock(mutex_);
  process_.setup_ns += setup_charged_ns - charged_before_ns;
  if (!start_marked_) info_.start_ns = std::min(info_.start_ns, start.ns);
  if (info_.collect != recording::Collect::kTimeline) return;
  lock.Unlock();
  AddActivity({.kind = recording::Activity::Kind::kProfiler,
               .start_ns = start.ns,
               .end_ns = now_ns,
               .thread = static_cast<uint32_t>(gettid())},
              purpose);
}

void Recorder::AddCountingTime(uint64_t begin_ns, bool window) {
  const MutexLock lock(mutex_);
  process_.counting_ns += NowNs() - begin_ns;
  process_.counting_windows += window ? 1 : 0;
}

void Recorder::MarkStart() {
  const MutexLock lock(mutex_);
  if (!std::exchange(start_marked_, true)) info_.start_ns = NowNs();
  const std::optional<uint64_t> paused_at_ns = std::exchange(paused_at_ns_, std::nullopt);
  if (!paused_at_ns || info_.collect != recording::Collect::kTimeline) return;
  process_.activities.push_back(
      {.kind = recording::Activity::Kind::kPause, .start_ns = *paused_at_ns, .end_ns = NowNs()});
}

void Recorder::MarkPause() {
  const MutexLock lock(mutex_);
  if (start_marked_ && !paused_at_ns_) paused_at_ns_ = NowNs();
}

void Recorder::MarkEnd() {
  const MutexLock lock(mutex_);
  if (!std::exchange(info_.complete, true)) info_.end_ns = paused_at_ns_.value_or(NowNs());
}

recording::Recording Recorder::Take() {
  const MutexLock lock(mutex_);
  if (!info_.complete) info_.end_ns = paused_at_ns_.value_or(NowNs());
  process_.info = info_;
  pending_.processes.emplace(process_id_, std::exchange(process_, {}));
  return std::exchange(pending_, {});
}

}  // namespace warpline::sampling
