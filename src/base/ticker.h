#ifndef WARPLINE_BASE_TICKER_H_
#define WARPLINE_BASE_TICKER_H_

#include <functional>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/own_thread.h"

namespace warpline {

// A thread that calls a function at intervals.
class Ticker {
 public:
  void Start(Duration interval, std::function<void()> tick) {
    thread_ = StartOwnThread([this, interval, tick = std::move(tick)] { Run(interval, tick); });
  }

  // Returns false if a tick is still running at the deadline. The Ticker must then not be
  // destroyed.
  bool Stop(Deadline deadline) {
    MutexLock lock(mutex_);
    stopping_ = true;
    changed_.NotifyAll();
    if (!thread_.joinable()) return true;
    if (!changed_.WaitUntil(lock, deadline,
                            [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return stopped_; }))
      return false;
    if (thread_.joinable()) thread_.join();
    return true;
  }

 private:
  void Run(Duration interval, const std::function<void()>& tick) {
    MutexLock lock(mutex_);
    while (!stopping_) {
      lock.Unlock();
      tick();
      lock.Lock();
      changed_.WaitUntil(lock, After(interval),
                         [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return stopping_; });
    }
    stopped_ = true;
    changed_.NotifyAll();
  }

  Mutex mutex_;
  Condition changed_;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace warpline

#endif  // WARPLINE_BASE_TICKER_H_
