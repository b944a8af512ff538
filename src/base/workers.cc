#include "base/workers.h"

#include <algorithm>
#include <exception>
#include <system_error>
#include <utility>

#include "base/own_thread.h"

namespace warpline {

void Workers::SetWidth(size_t width) {
  const MutexLock lock(mutex_);
  width_ = width;
  changed_.NotifyAll();
}

void Workers::Add(std::function<void()> job) {
  const MutexLock lock(mutex_);
  if (stopping_) return;
  if (threads_.size() < std::min(width_, running_ + queue_.size() + 1)) {
    threads_.reserve(width_);
    try {
      threads_.push_back(StartOwnThread([this] { Run(); }));
    } catch (const std::system_error&) {
      if (threads_.empty()) return;  // There is no thread to be had, so the job is not done.
    }
  }
  queue_.push_back(std::move(job));
  changed_.NotifyAll();
}

void Workers::Run() {
  MutexLock lock(mutex_);
  while (true) {
    changed_.Wait(lock, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return stopping_ || (!queue_.empty() && running_ < width_);
    });
    if (stopping_) return;
    std::function<void()> job = std::move(queue_.front());
    queue_.pop_front();
    ++running_;
    lock.Unlock();
    try {
      job();
    } catch (const std::exception&) {
      // Out of memory. Only this job's result is lost.
    }
    job = nullptr;
    lock.Lock();
    --running_;
    changed_.NotifyAll();
  }
}

void Workers::Clear() {
  std::deque<std::function<void()>> dropped;  // What they hold is freed outside the lock.
  const MutexLock lock(mutex_);
  dropped.swap(queue_);
}

bool Workers::WaitUntilIdle(Deadline deadline) {
  MutexLock lock(mutex_);
  return changed_.WaitUntil(lock, deadline, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return queue_.empty() && running_ == 0;
  });
}

bool Workers::Stop(Deadline deadline) {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
    changed_.NotifyAll();
  }
  Clear();
  if (!WaitUntilIdle(deadline)) return false;
  MutexLock lock(mutex_);
  std::vector<std::thread> threads = std::exchange(threads_, {});
  lock.Unlock();
  for (std::thread& thread : threads) thread.join();
  return true;
}

}  // namespace warpline
