#include "sampling/sources/trace/trace_notes.h"

#include <algorithm>

namespace warpline::sampling {
namespace {

// Correlations wrap around.
bool IsLaterCall(uint32_t correlation, uint32_t other) {
  return static_cast<int32_t>(correlation - other) > 0;
}

}  // namespace

void TraceNotes::BeginStretch() {
  const MutexLock lock(mutex_);
  if (stretches_.empty() || stretches_.back().host_end_ns != kOpen) {
    stretches_.push_back({.begin_ns = NowNs(), .call_before = latest_call_});
  }
}

void TraceNotes::EndStretchOnHost() {
  const MutexLock lock(mutex_);
  if (stretches_.empty() || stretches_.back().host_end_ns != kOpen) return;
  stretches_.back().host_end_ns = NowNs();
  stretches_.back().last_call = latest_call_;
}

void TraceNotes::EndStretchOnGpu() {
  const MutexLock lock(mutex_);
  if (stretches_.empty()) return;
  stretches_.back().gpu_end_ns = std::min(stretches_.back().gpu_end_ns, NowNs());
}

bool TraceNotes::Overlaps(const recording::Activity& activity, uint64_t Stretch::*end) {
  const MutexLock lock(mutex_);
  const auto after = std::partition_point(
      stretches_.begin(), stretches_.end(),
      [&](const Stretch& stretch) { return stretch.begin_ns <= activity.end_ns; });
  return after != stretches_.begin() && activity.start_ns <= (*std::prev(after)).*end;
}

bool TraceNotes::IsInHostStretch(const recording::Activity& activity) {
  return Overlaps(activity, &Stretch::host_end_ns);
}

bool TraceNotes::IsInGpuStretch(const recording::Activity& activity) {
  return Overlaps(activity, &Stretch::gpu_end_ns);
}

void TraceNotes::NoteCall(uint32_t correlation) {
  uint32_t latest = latest_call_.load(std::memory_order_relaxed);
  while ((latest == 0 || IsLaterCall(correlation, latest)) &&
         !latest_call_.compare_exchange_weak(latest, correlation)) {
  }
}

bool TraceNotes::WasCalledInStretch(uint32_t correlation) {
  const MutexLock lock(mutex_);
  const auto stretch =
      std::find_if(stretches_.rbegin(), stretches_.rend(), [&](const Stretch& each) {
        return each.call_before == 0 || IsLaterCall(correlation, each.call_before);
      });
  return stretch != stretches_.rend() &&
         (stretch->host_end_ns == kOpen || !IsLaterCall(correlation, stretch->last_call));
}

void TraceNotes::NoteLaunch(const Launch& launch) {
  const MutexLock lock(mutex_);
  launches_[launch.correlation % kLaunches] = launch;
}

TraceNotes::Launch TraceNotes::FindLaunch(uint32_t correlation) {
  const MutexLock lock(mutex_);
  const Launch& noted = launches_[correlation % kLaunches];
  return noted.correlation == correlation ? noted : Launch{};
}

void TraceNotes::NoteContext(uint32_t id, uint32_t gpu) {
  const MutexLock lock(mutex_);
  gpus_[id] = gpu;
}

uint16_t TraceNotes::GpuOfContext(uint32_t id) {
  const MutexLock lock(mutex_);
  const auto known = gpus_.find(id);
  return known != gpus_.end() ? known->second : UINT16_MAX;  // A GPU on which nothing ran.
}

}  // namespace warpline::sampling
