// A reader-writer lock for many quick readers and a rare writer. Readers enter and leave the gate,
// which costs them two atomic operations. A writer closes it, goes ahead of later readers, and
// gives up at a deadline.

#ifndef WARPLINE_BASE_GATE_H_
#define WARPLINE_BASE_GATE_H_

#include <atomic>
#include <cstdint>

#include "base/clock.h"
#include "base/mutex.h"

namespace warpline {

class Gate {
 public:
  // Waits while the gate is closed.
  void Enter() {
    if ((state_.fetch_add(1) & kClosed) != 0) WaitToEnter();
  }
  // For a reader that must not wait for ever. The first fails at once if the gate is closed.
  bool TryEnter() {
    if ((state_.fetch_add(1) & kClosed) == 0) return true;
    Leave();
    return false;
  }
  void WaitUntilOpen(Deadline deadline);
  void EnterEvenIfClosed() { ++state_; }

  void Leave() {
    if (state_.fetch_sub(1) == (kClosed | 1)) Notify();
  }

  // Closes the gate and waits until all who entered have left. If that takes past `deadline`, the
  // gate is as it was and the result is false. The caller must not be inside.
  bool Close(Deadline deadline);
  void Open();

 private:
  static constexpr uint32_t kClosed = 1U << 31;

  void WaitToEnter();
  void Notify();

  std::atomic<uint32_t> state_ = 0;  // kClosed, plus the number of threads inside.
  Mutex mutex_;                      // For waiting alone.
  Condition changed_;
};

// A mutex that is only ever waited for with a deadline, for use with std::unique_lock. It stands in
// for std::timed_mutex, which ThreadSanitizer does not follow on the steady clock.
class TimedMutex {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  bool try_lock_until(Deadline deadline) { return gate_.Close(deadline); }
  void unlock() { gate_.Open(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  Gate gate_;
};

}  // namespace warpline

#endif  // WARPLINE_BASE_GATE_H_
