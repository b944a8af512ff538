#include "sampling/gate.h"

namespace warpline::sampling {

void Gate::WaitToEnter() {
  Leave();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return (state_ & kClosed) == 0; });
  ++state_;  // Closing takes the mutex, so the gate is still open.
}

void Gate::Notify() {
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

bool Gate::Close(Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_until(lock, deadline, [this] { return (state_ & kClosed) == 0; })) {
    return false;
  }
  state_ |= kClosed;
  if (changed_.wait_until(lock, deadline, [this] { return state_ == kClosed; })) return true;
  state_ &= ~kClosed;
  changed_.notify_all();
  return false;
}

void Gate::Open() {
  state_ &= ~kClosed;
  Notify();
}

}  // namespace warpline::sampling
