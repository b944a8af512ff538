#include "sampling/sources/times/launch_timer.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"

namespace warpline::sampling {
namespace {

int64_t MsToNs(float ms) { return std::llround(static_cast<double>(ms) * 1e6); }

}  // namespace

void LaunchTimer::NoteUntimedStream(const void* stream) {
  const MutexLock lock(mutex_);
  const auto now_ns = static_cast<int64_t>(NowNs());
  if (first_untimed_stream_ == nullptr) {
    first_untimed_stream_ = stream;
    first_untimed_ns_ = now_ns;
  } else if (first_untimed_stream_ != stream && second_untimed_ns_ == kNever) {
    second_untimed_ns_ = now_ns;
  }
}

int64_t LaunchTimer::FirstUntimedBeside(const void* stream) {
  const MutexLock lock(mutex_);
  return stream == first_untimed_stream_ ? second_untimed_ns_.load() : first_untimed_ns_;
}

std::optional<LaunchTimer::Events> LaunchTimer::TakeEvents() {
  {
    const MutexLock lock(mutex_);
    if (!free_.empty()) {
      const Events events = free_.back();
      free_.pop_back();
      return events;
    }
    if (pairs_ == kMaxPairs) return std::nullopt;
    if (pairs_++ == 0) {
      free_.reserve(kMaxPairs);
      pending_.reserve(kMaxPairs);
    }
  }
  Events events;
  if (api_.cuEventCreate(&events.start, CU_EVENT_DEFAULT) != CUDA_SUCCESS) return std::nullopt;
  if (api_.cuEventCreate(&events.end, CU_EVENT_DEFAULT) == CUDA_SUCCESS) return events;
  api_.cuEventDestroy(events.start);
  return std::nullopt;
}

void LaunchTimer::Recycle(Events events) {
  const MutexLock lock(mutex_);
  free_.push_back(events);
}

std::optional<LaunchTimer::Ticket> LaunchTimer::Begin(CUstream stream) {
  const std::optional<Events> events = TakeEvents();
  if (!events) return std::nullopt;
  if (api_.cuEventRecord(events->start, stream) == CUDA_SUCCESS) {
    return Ticket{*events, stream, NowNs()};
  }
  Recycle(*events);
  return std::nullopt;
}

void LaunchTimer::End(const Ticket& ticket, const KernelTable::Reading& reading) {
  const uint64_t launched_ns = NowNs();
  if (reading.kernel == nullptr ||
      api_.cuEventRecord(ticket.events.end, ticket.stream) != CUDA_SUCCESS) {
    return Recycle(ticket.events);
  }
  const uint64_t ended_ns = NowNs();
  Pending pending{ticket.events, reading, cuda::StreamId(ticket.stream), ticket.begin_ns};
  if (api_.cuEventQuery(ticket.events.start) == CUDA_SUCCESS) {
    pending.delay = {launched_ns - ticket.begin_ns, ended_ns - launched_ns};
  }
  const MutexLock lock(mutex_);
  pending_.push_back(pending);
}

std::optional<int64_t> LaunchTimer::TimeOf(CUevent event) const {
  if (!anchor_) return std::nullopt;
  float ms = 0;
  if (api_.cuEventElapsedTime(&ms, anchor_->end, event) != CUDA_SUCCESS) return std::nullopt;
  return anchor_ns_ + MsToNs(ms);
}

// Reads the launches that have ended, and makes the first of them the anchor.
std::vector<LaunchTimer::Ended> LaunchTimer::TakeEnded() {
  std::vector<Ended> ended;
  std::erase_if(harvesting_, [&](const Pending& pending) {
    float ms = 0;
    const CUresult result = api_.cuEventElapsedTime(&ms, pending.events.start, pending.events.end);
    if (result == CUDA_ERROR_NOT_READY) return false;
    if (result != CUDA_SUCCESS || ms < 0) {
      Recycle(pending.events);
      return true;
    }
    Ended& launch = ended.emplace_back(Ended{pending.reading, pending.stream});
    const int64_t ns = MsToNs(ms);
    const std::optional<CorrectedReading> corrected = WithoutHostDelay(ns, pending.delay);
    launch.reading.ns = corrected ? corrected->ns : ns;
    launch.reading.rough = corrected && corrected->rough;
    if (!corrected) launch.reading.kernel = nullptr;

    const std::optional<int64_t> end_ns = anchor_ ? TimeOf(pending.events.end) : 0;
    if (end_ns) {
      launch.interval = {*end_ns - static_cast<int64_t>(launch.reading.ns), *end_ns};
      host_offset_ns_ =
          std::max(host_offset_ns_, static_cast<int64_t>(pending.begin_ns) - (*end_ns - ns));
    }
    if (end_ns && ended.size() == 1) {
      if (anchor_) Recycle(*anchor_);
      anchor_ = pending.events;
      anchor_ns_ = *end_ns;
    } else {
      Recycle(pending.events);
    }
    return true;
  });
  return ended;
}

void LaunchTimer::FindOverlaps(std::vector<Ended>& ended) {
  // More than the kernels of other streams that usually end during one launch.
  constexpr size_t kRecentLaunches = 64;

  std::vector<Interval> intervals = std::move(recent_);
  size_t next = intervals.size();
  for (const Ended& launch : ended) {
    if (launch.interval) intervals.push_back(*launch.interval);
  }
  recent_ = intervals;
  for (const Pending& running : harvesting_) {
    if (const auto start_ns = TimeOf(running.events.start))
      intervals.push_back({*start_ns, kNever});
  }

  const std::vector<std::optional<int64_t>> in_front = TimesInFront(intervals);
  for (Ended& launch : ended) {
    if (!launch.interval) continue;
    launch.reading.in_front_ns = in_front[next++];
    launch.reading.alone =
        !launch.reading.in_front_ns &&
        launch.interval->end_ns + host_offset_ns_ < FirstUntimedBeside(launch.stream);
  }

  std::sort(recent_.begin(), recent_.end(),
            [](const Interval& a, const Interval& b) { return a.end_ns > b.end_ns; });
  recent_.resize(std::min(recent_.size(), kRecentLaunches));
}

void LaunchTimer::Harvest(const Control& /*control*/, KernelTable& kernels) {
  {
    const MutexLock lock(mutex_);
    harvesting_.insert(harvesting_.end(), pending_.begin(), pending_.end());
    pending_.clear();
  }
  std::vector<Ended> ended = TakeEnded();
  if (ended.empty()) return;
  FindOverlaps(ended);
  for (const Ended& launch : ended) {
    if (launch.reading.kernel != nullptr) kernels.AddReading(launch.reading);
  }
}

void LaunchTimer::Release(const Exclusive& /*exclusive*/) {
  const MutexLock lock(mutex_);
  for (auto* list : {&pending_, &harvesting_}) {
    for (const Pending& pending : *list) free_.push_back(pending.events);
    list->clear();
  }
  if (anchor_) free_.push_back(*anchor_);
  anchor_.reset();
  recent_.clear();
  host_offset_ns_ = std::numeric_limits<int64_t>::min();
  for (const Events& events : free_) {
    api_.cuEventDestroy(events.start);
    api_.cuEventDestroy(events.end);
  }
  free_.clear();
  pairs_ = 0;
}

}  // namespace warpline::sampling
