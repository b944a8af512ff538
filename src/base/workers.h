#ifndef WARPLINE_BASE_WORKERS_H_
#define WARPLINE_BASE_WORKERS_H_

#include <cstddef>
#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"

namespace warpline {

// A queue of jobs, and threads of our own that are started when there is work for them. Safe for
// any thread.
class Workers {
 public:
  explicit Workers(size_t width) : width_(width) {}

  // Sets how many jobs may run at once.
  void SetWidth(size_t width);

  void Add(std::function<void()> job);
  // Drops the jobs that have not begun.
  void Clear();
  // Whether no job is queued or running by `deadline`.
  bool WaitUntilIdle(Deadline deadline);

  // Clears the queue and ends the threads. If a job is still running at the deadline, the result is
  // false and the Workers must not be destroyed.
  bool Stop(Deadline deadline);

 private:
  void Run();

  Mutex mutex_;
  Condition changed_;
  std::deque<std::function<void()>> queue_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::thread> threads_ ABSL_GUARDED_BY(mutex_);
  size_t width_ ABSL_GUARDED_BY(mutex_);
  size_t running_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace warpline

#endif  // WARPLINE_BASE_WORKERS_H_
