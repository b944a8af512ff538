// Holds back the program's CUDA calls while warpline changes what CUPTI does.
//
// CUPTI deadlocks if sampling is started or stopped while another thread is inside a launch, and a
// graph that is launched while counting is on silently does nothing. So each such call passes
// through the gate, and a change closes it first. It is a reader-writer lock that prefers the
// writer, costs a reader two atomic operations, and lets the writer give up.

#ifndef WARPLINE_SAMPLING_GATE_H_
#define WARPLINE_SAMPLING_GATE_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "sampling/clock.h"

namespace warpline::sampling {

class Gate {
 public:
  // Waits while the gate is closed.
  void Enter() {
    if ((state_.fetch_add(1) & kClosed) != 0) WaitToEnter();
  }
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
  std::mutex mutex_;
  std::condition_variable changed_;
};

// A mutex whose wait has a deadline, for std::unique_lock. ThreadSanitizer does not follow
// std::timed_mutex on the steady clock.
class TimedMutex {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  bool try_lock_until(Deadline deadline) { return gate_.Close(deadline); }
  void unlock() { gate_.Open(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  Gate gate_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_GATE_H_
