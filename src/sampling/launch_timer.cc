#include "sampling/launch_timer.h"

#include <cmath>

#include "sampling/clock.h"

namespace warpline::sampling {
namespace {

// A launch and an event take the host this long at most, unless something got in its way.
constexpr uint64_t kUsualHostNs = 20'000;

}  // namespace

std::optional<LaunchTimer::Events> LaunchTimer::TakeEvents() {
  {
    const std::lock_guard lock(mutex_);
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
  const std::lock_guard lock(mutex_);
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
  Pending pending{ticket.events, reading};
  if (ended_ns - ticket.begin_ns > kUsualHostNs &&
      api_.cuEventQuery(ticket.events.start) == CUDA_SUCCESS) {
    pending.launch_delay_ns = launched_ns - ticket.begin_ns;
    pending.end_delay_ns = ended_ns - launched_ns;
  }
  const std::lock_guard lock(mutex_);
  pending_.push_back(pending);
}

// False if the reading says nothing about the kernel.
bool LaunchTimer::Correct(const Pending& pending, KernelTable::Reading& reading) {
  if (pending.launch_delay_ns == 0) return true;
  // The kernel ended before the second event was recorded, or the launch itself waited for it.
  if (reading.ns < pending.launch_delay_ns + pending.end_delay_ns + kUsualHostNs) return false;
  // The GPU may have reached the first event late, or begun the kernel before the launch returned.
  constexpr double kTolerance = 0.03;
  reading.rough =
      static_cast<double>(pending.launch_delay_ns) > kTolerance * static_cast<double>(reading.ns);
  reading.ns -= pending.launch_delay_ns;
  return true;
}

void LaunchTimer::Harvest(KernelTable& kernels) {
  {
    const std::lock_guard lock(mutex_);
    harvesting_.insert(harvesting_.end(), pending_.begin(), pending_.end());
    pending_.clear();
  }
  std::erase_if(harvesting_, [&](const Pending& pending) {
    float ms = 0;
    const CUresult result = api_.cuEventElapsedTime(&ms, pending.events.start, pending.events.end);
    if (result == CUDA_ERROR_NOT_READY) return false;
    KernelTable::Reading reading = pending.reading;
    reading.ns = std::llround(static_cast<double>(ms) * 1e6);
    if (result == CUDA_SUCCESS && ms >= 0 && Correct(pending, reading)) kernels.AddReading(reading);
    Recycle(pending.events);
    return true;
  });
}

void LaunchTimer::Release() {
  const std::lock_guard lock(mutex_);
  for (auto* list : {&pending_, &harvesting_}) {
    for (const Pending& pending : *list) free_.push_back(pending.events);
    list->clear();
  }
  for (const Events& events : free_) {
    api_.cuEventDestroy(events.start);
    api_.cuEventDestroy(events.end);
  }
  free_.clear();
  pairs_ = 0;
}

}  // namespace warpline::sampling
