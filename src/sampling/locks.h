// The two locks that order the collector's use of CUPTI against the program's calls.
//
// CUPTI deadlocks if sampling starts or stops while another thread is inside a launch, and a graph
// that is launched while the hardware counts silently does nothing. So each call that can give the
// GPU work passes through *the gate*, and such a change closes the gate first. *Control* lets one
// thread at a time use CUPTI's sampling, counting and trace.
//
// A function that needs a lock takes its token as a parameter. docs/maintainers/architecture.md has
// the order of all locks.

#ifndef WARPLINE_SAMPLING_LOCKS_H_
#define WARPLINE_SAMPLING_LOCKS_H_

#include <utility>

#include "base/clock.h"
#include "base/gate.h"

namespace warpline::sampling {

class ThreadLocks;

// The tokens. Only ThreadLocks can make one, and only while its thread holds the lock.

// No other thread can close the gate, so sampling neither starts nor stops meanwhile.
class InsideGate {
 public:
  InsideGate(const InsideGate&) = delete;

 protected:
  constexpr InsideGate() = default;
};

// No other thread is using CUPTI's sampling, counting or trace.
class Control {
 public:
  Control(const Control&) = delete;

 protected:
  constexpr Control() = default;
};

// This thread has control, and has closed the gate: no other thread can give the GPU work.
class Exclusive : public Control, public InsideGate {
  friend class ThreadLocks;
  constexpr Exclusive() = default;
};

// A value that can be reached only with a token.
template <typename T, typename Token>
class Guarded {
 public:
  template <typename... Arguments>
  explicit Guarded(Arguments&&... arguments) : value_(std::forward<Arguments>(arguments)...) {}

  T& Get(const Token& /*proof*/) { return value_; }

 private:
  T value_;
};

struct Locks {
  Gate gate;
  TimedMutex control;
};

// Takes and releases the locks for one thread. A function that is given a ThreadLocks may wait for
// them, so its caller must hold neither control nor any mutex.
class ThreadLocks {
 public:
  // The result of trying to take a lock. If it is true, the lock is held until the scope ends.
  template <typename Token>
  class [[nodiscard]] Scope {
   public:
    Scope(const Scope&) = delete;
    ~Scope() {
      if (owner_ != nullptr) owner_->Release();
    }

    explicit operator bool() const { return owner_ != nullptr; }
    const Token& operator*() const { return kToken; }

    // Leaves the lock held until ReleaseAll, which for a call of the program's is when it returns.
    void Keep() { owner_ = nullptr; }

   private:
    friend class ThreadLocks;
    explicit Scope(ThreadLocks* owner) : owner_(owner) {}
    ThreadLocks* owner_;
  };

  constexpr ThreadLocks() = default;
  explicit ThreadLocks(Locks& locks) : locks_(&locks) {}

  // Waits while the gate is closed. The token is valid until ReleaseAll.
  const InsideGate& EnterGate() {
    locks_->gate.Enter();
    inside_ = true;
    return kToken;
  }

  Scope<Control> TryControl(Deadline deadline);

  // A thread that is inside the gate steps out to close it, and comes back in afterwards. Other
  // threads may therefore change anything before this returns, and again before the scope has
  // ended.
  Scope<Exclusive> TryExclusive(Deadline deadline);

  // The tokens of what this thread holds, or null.
  const InsideGate* inside_gate() const { return inside_ || exclusive_ ? &kToken : nullptr; }
  const Control* control() const { return control_ ? &kToken : nullptr; }
  const Exclusive* exclusive() const { return exclusive_ ? &kToken : nullptr; }

  void ReleaseAll() {
    const bool leaves = std::exchange(inside_, false) && !exclusive_;
    if (control_) Release();
    if (leaves) locks_->gate.Leave();
  }

 private:
  static constexpr Exclusive kToken{};

  // Gives up control, and opens the gate if this thread has closed it.
  void Release();

  Locks* locks_ = nullptr;
  bool inside_ =
      false;  // While the gate is closed, this says whether to go back inside afterwards.
  bool control_ = false;
  bool exclusive_ = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_LOCKS_H_
