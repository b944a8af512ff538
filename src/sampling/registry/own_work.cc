#include "sampling/registry/own_work.h"

#include <unistd.h>

#include <algorithm>

namespace warpline::sampling {

OwnWork::Calls::Calls(OwnWork& work) : work_(work) {
  if (!work_.remembers_calls_) return;
  const MutexLock lock(work_.mutex_);
  work_.calls_by_thread_[gettid()].push_back({.begin_ns = NowNs()});
}

OwnWork::Calls::~Calls() {
  if (!work_.remembers_calls_) return;
  const MutexLock lock(work_.mutex_);
  work_.calls_by_thread_.at(gettid()).back().end_ns = NowNs();
}

bool OwnWork::WasOwnCall(uint64_t start_ns, uint64_t end_ns, std::optional<uint32_t> thread) {
  const MutexLock lock(mutex_);
  return std::any_of(calls_by_thread_.begin(), calls_by_thread_.end(), [&](const auto& entry) {
    if (thread && *thread != entry.first) return false;
    const std::vector<Span>& spans = entry.second;
    const auto after = std::partition_point(
        spans.begin(), spans.end(), [&](const Span& each) { return each.begin_ns <= start_ns; });
    return after != spans.begin() && std::prev(after)->end_ns >= end_ns;
  });
}

void OwnWork::AddStream(uint32_t id) {
  const MutexLock lock(mutex_);
  streams_.push_back(id);
}

bool OwnWork::IsOwnStream(uint32_t id) {
  const MutexLock lock(mutex_);
  return std::find(streams_.begin(), streams_.end(), id) != streams_.end();
}

}  // namespace warpline::sampling
