// The standard mutex, with the annotations that Clang's -Wthread-safety checks.
//
// absl::Mutex has them too, but its deadlines follow the time of day, which can step, and
// ThreadSanitizer cannot see inside the library that Debian ships.

#ifndef WARPLINE_BASE_MUTEX_H_
#define WARPLINE_BASE_MUTEX_H_

#include <condition_variable>
#include <mutex>

#include "absl/base/thread_annotations.h"
#include "base/clock.h"

namespace warpline {

class ABSL_LOCKABLE Mutex {
 private:
  friend class MutexLock;
  std::mutex mutex_;
};

// Holds a Mutex until the end of the scope, unless it is unlocked earlier.
class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : lock_(mutex.mutex_) {}
  // NOLINTNEXTLINE(modernize-use-equals-default): a defaulted destructor cannot be annotated.
  ~MutexLock() ABSL_UNLOCK_FUNCTION() {}

  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { lock_.lock(); }
  void Unlock() ABSL_UNLOCK_FUNCTION() { lock_.unlock(); }

 private:
  friend class Condition;
  std::unique_lock<std::mutex> lock_;
};

// A condition variable. A predicate that reads guarded data must be marked as requiring the mutex.
class Condition {
 public:
  template <typename Predicate>
  void Wait(MutexLock& lock, Predicate done) {
    variable_.wait(lock.lock_, done);
  }

  // Returns the predicate's last value.
  template <typename Predicate>
  bool WaitUntil(MutexLock& lock, Deadline deadline, Predicate done) {
    return variable_.wait_until(lock.lock_, deadline, done);
  }

  void NotifyAll() { variable_.notify_all(); }

 private:
  std::condition_variable variable_;
};

}  // namespace warpline

#endif  // WARPLINE_BASE_MUTEX_H_
