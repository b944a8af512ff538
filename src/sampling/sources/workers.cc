#include "sampling/sources/workers.h"

#include <algorithm>
#include <exception>
#include <system_error>
#include <utility>

#include "sampling/own_thread.h"

namespace warpline::sampling {

void Workers::SetWidth(size_t width) {
  const std::lock_guard lock(mutex_);
  width_ = width;
  changed_.notify_all();
}

void Workers::Add(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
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
  changed_.notify_all();
}

void Workers::Run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || (!queue_.empty() && running_ < width_); });
    if (stopping_) return;
    std::function<void()> job = std::move(queue_.front());
    queue_.pop_front();
    ++running_;
    lock.unlock();
    try {
      job();
    } catch (const std::exception&) {
      // Out of memory. Only this job's result is lost.
    }
    job = nullptr;
    lock.lock();
    --running_;
    changed_.notify_all();
  }
}

void Workers::Clear() {
  std::deque<std::function<void()>> dropped;  // What they hold is freed outside the lock.
  const std::lock_guard lock(mutex_);
  dropped.swap(queue_);
}

bool Workers::WaitUntilIdle(Deadline deadline) {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, deadline, [this] { return queue_.empty() && running_ == 0; });
}

bool Workers::Stop(Deadline deadline) {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }
  Clear();
  if (!WaitUntilIdle(deadline)) return false;
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  return true;
}

}  // namespace warpline::sampling
