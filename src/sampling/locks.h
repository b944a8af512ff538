// The locks of collection, in the order in which they are taken:
//
//   1. the gate, entered or closed;
//   2. control, which lets one of our threads at a time work CUPTI and the contexts' state;
//   3. the turn to read device memory, which DeviceMemory gives to one thread at a time;
//   4. the mutexes inside the tables: GraphTable's, then KernelTable's or Emulator's, then
//      CubinStore's, then Facts'. None is held across a call that can wait for the GPU.
//
// A thread of the program waits for 1, 2 or 3 only with a deadline, or at a closed gate, which is
// closed only for work that has one. The Collector's own lock, for handing facts on, is held with
// none of 1 and 2.

#ifndef WARPLINE_SAMPLING_LOCKS_H_
#define WARPLINE_SAMPLING_LOCKS_H_

#include "sampling/clock.h"
#include "sampling/gate.h"

namespace warpline::sampling {

struct Locks {
  Gate gate;
  TimedMutex control;
};

// What one thread holds. A launch holds locks from one callback to another, so this is no scope.
class Hold {
 public:
  constexpr Hold() = default;
  explicit Hold(Locks& locks) : locks_(&locks) {}

  void EnterGate() {
    locks_->gate.Enter();
    inside_ = true;
  }

  bool TakeControl(Deadline deadline) {
    return control_ = locks_->control.try_lock_until(deadline);
  }
  void ReleaseControl() {
    if (control_) locks_->control.unlock();
    control_ = false;
  }

  // Closes the gate and takes control. A thread that is inside steps out meanwhile, so other
  // threads may have changed anything by the time that this, or ReleaseExclusive, returns.
  bool TakeExclusive(Deadline deadline) {
    if (inside_) locks_->gate.Leave();
    exclusive_ = locks_->gate.Close(deadline);
    if (exclusive_ && TakeControl(deadline)) return true;
    OpenGate();
    return false;
  }
  void ReleaseExclusive() {
    ReleaseControl();
    OpenGate();
  }

  void ReleaseAll() {
    ReleaseControl();
    if (exclusive_) {
      locks_->gate.Open();
    } else if (inside_) {
      locks_->gate.Leave();
    }
    exclusive_ = inside_ = false;
  }

  bool has_control() const { return control_; }

 private:
  void OpenGate() {
    if (exclusive_) locks_->gate.Open();
    exclusive_ = false;
    if (inside_) locks_->gate.Enter();
  }

  Locks* locks_ = nullptr;
  bool inside_ = false;  // Or, while `exclusive_`, to go back inside afterwards.
  bool exclusive_ = false;
  bool control_ = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_LOCKS_H_
