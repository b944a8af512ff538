#include "sampling/sources/counters/window_pacer.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "cuda/pm_sampler.h"

namespace warpline::sampling {
namespace {

// The window that this thread's launch has waited for, or 0.
constinit thread_local uint64_t awaited_window = 0;

}  // namespace

void WindowPacer::BeforeLaunch(const void* handle) {
  // The first launch is often only a warm-up.
  constexpr uint64_t kLaunchesThatWait = 2;
  // A window opens about every 25 ms for each GPU.
  constexpr auto kLongestWait = std::chrono::milliseconds(200);
  // All waits together take this long, and a tenth of the run, at most.
  constexpr auto kFreeWaits = std::chrono::seconds(3);
  constexpr size_t kMostHandles = 100'000;

  const Clock::time_point now = Clock::now();
  MutexLock lock(mutex_);
  last_launch_ = now;
  const bool wakes = std::exchange(resting_, false);
  if (wakes) changed_.NotifyAll();
  const bool is_early = launches_.size() < kMostHandles && launches_[handle]++ < kLaunchesThatWait;
  if ((!is_early && !wakes) || waited_ > kFreeWaits + (now - created_) / 10) return;
  const uint64_t before = windows_;
  changed_.WaitUntil(lock, now + kLongestWait, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return windows_ != before || ended_;
  });
  waited_ += Clock::now() - now;
  awaited_window = windows_;
  ++launching_;
}

void WindowPacer::AfterLaunch() {
  const uint64_t window = std::exchange(awaited_window, 0);
  if (window == 0) return;
  const MutexLock lock(mutex_);
  if (window != windows_) return;
  --launching_;
  launched_ = Clock::now();
}

bool WindowPacer::AwaitTurn(bool gpu_was_busy) {
  // This lets other threads have control.
  constexpr auto kBetweenWindows = std::chrono::milliseconds(1);
  // Windows take a whole core, so they become rare once the GPU has had nothing to do for this
  // long. They do not end, since work may be queued behind a wait for the host.
  constexpr auto kRest = std::chrono::milliseconds(250);

  MutexLock lock(mutex_);
  const bool rests = resting_ = !gpu_was_busy && Clock::now() - last_launch_ > kRest;
  changed_.WaitUntil(
      lock, After(rests ? kRest : kBetweenWindows),
      [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return ended_ || resting_ != rests; });
  resting_ = false;
  return !ended_;
}

// A first launch can spend milliseconds in the driver, so the window's time begins after it.
void WindowPacer::KeepWindowOpen() {
  constexpr auto kWindow = std::chrono::milliseconds(2);
  constexpr auto kLeadIn = std::chrono::microseconds(50);  // The first sample is not used.
  const Deadline latest = After(cuda::PmSampler::kLongestWindow);
  std::this_thread::sleep_for(kLeadIn);
  MutexLock lock(mutex_);
  ++windows_;
  launching_ = 0;
  launched_ = Clock::now();
  changed_.NotifyAll();
  while (true) {
    const Clock::time_point now = Clock::now();
    const Deadline end = std::min(latest, (launching_ > 0 ? now : launched_) + kWindow);
    if (now >= end) return;
    lock.Unlock();
    std::this_thread::sleep_until(end);
    lock.Lock();
  }
}

void WindowPacer::End() {
  const MutexLock lock(mutex_);
  ended_ = true;
  changed_.NotifyAll();
}

}  // namespace warpline::sampling
