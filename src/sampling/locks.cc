#include "sampling/locks.h"

#include "base/log.h"

namespace warpline::sampling {

ThreadLocks::Scope<Control> ThreadLocks::TryControl(Deadline deadline) {
  control_ = locks_->control.try_lock_until(deadline);
  if (!control_) Log("control", "another thread kept it past the deadline");
  return Scope<Control>(control_ ? this : nullptr);
}

ThreadLocks::Scope<Exclusive> ThreadLocks::TryExclusive(Deadline deadline) {
  if (inside_) locks_->gate.Leave();
  const bool closed = locks_->gate.Close(deadline);
  exclusive_ = control_ = closed && locks_->control.try_lock_until(deadline);
  if (exclusive_) return Scope<Exclusive>(this);
  Log("gate", closed ? "another thread kept control past the deadline"
                     : "another thread stayed inside a CUDA call past the deadline");
  if (closed) locks_->gate.Open();
  if (inside_) locks_->gate.Enter();
  return Scope<Exclusive>(nullptr);
}

void ThreadLocks::Release() {
  if (std::exchange(control_, false)) locks_->control.unlock();
  if (!std::exchange(exclusive_, false)) return;
  locks_->gate.Open();
  if (inside_) locks_->gate.Enter();
}

}  // namespace warpline::sampling
