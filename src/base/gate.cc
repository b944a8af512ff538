#include "base/gate.h"

namespace warpline {

void Gate::WaitToEnter() {
  Leave();
  MutexLock lock(mutex_);
  changed_.Wait(lock, [this] { return (state_ & kClosed) == 0; });
  ++state_;  // Closing takes the mutex, so the gate is still open.
}

void Gate::WaitUntilOpen(Deadline deadline) {
  MutexLock lock(mutex_);
  changed_.WaitUntil(lock, deadline, [this] { return (state_ & kClosed) == 0; });
}

void Gate::Notify() {
  const MutexLock lock(mutex_);
  changed_.NotifyAll();
}

bool Gate::Close(Deadline deadline) {
  MutexLock lock(mutex_);
  if (!changed_.WaitUntil(lock, deadline, [this] { return (state_ & kClosed) == 0; })) {
    return false;
  }
  state_ |= kClosed;
  if (changed_.WaitUntil(lock, deadline, [this] { return state_ == kClosed; })) return true;
  state_ &= ~kClosed;
  changed_.NotifyAll();
  return false;
}

void Gate::Open() {
  state_ &= ~kClosed;
  Notify();
}

}  // namespace warpline
