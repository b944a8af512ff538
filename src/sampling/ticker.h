#ifndef WARPLINE_SAMPLING_TICKER_H_
#define WARPLINE_SAMPLING_TICKER_H_

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "sampling/clock.h"
#include "sampling/own_thread.h"

namespace warpline::sampling {

// A thread that calls a function at intervals.
class Ticker {
 public:
  void Start(Duration interval, std::function<void()> tick) {
    thread_ = StartOwnThread([this, interval, tick = std::move(tick)] { Run(interval, tick); });
  }

  // False if a tick is still running at the deadline. The Ticker must then not be destroyed.
  bool Stop(Deadline deadline) {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
    if (!thread_.joinable()) return true;
    if (!changed_.wait_until(lock, deadline, [this] { return stopped_; })) return false;
    if (thread_.joinable()) thread_.join();
    return true;
  }

 private:
  void Run(Duration interval, const std::function<void()>& tick) {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      lock.unlock();
      tick();
      lock.lock();
      changed_.wait_for(lock, interval, [this] { return stopping_; });
    }
    stopped_ = true;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_TICKER_H_
