#ifndef WARPLINE_SAMPLING_TICKER_H_
#define WARPLINE_SAMPLING_TICKER_H_

#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "sampling/clock.h"

namespace warpline::sampling {

// A thread that calls a function at intervals, and that none of the program's signals can land on.
class Ticker {
 public:
  void Start(Duration interval, std::function<void()> tick) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
    thread_ = std::thread([this, interval, tick = std::move(tick)] { Run(interval, tick); });
    pthread_setname_np(thread_.native_handle(), "warpline");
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
