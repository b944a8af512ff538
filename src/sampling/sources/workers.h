#ifndef WARPLINE_SAMPLING_SOURCES_WORKERS_H_
#define WARPLINE_SAMPLING_SOURCES_WORKERS_H_

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "sampling/clock.h"

namespace warpline::sampling {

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

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> queue_;
  std::vector<std::thread> threads_;
  size_t width_;
  size_t running_ = 0;
  bool stopping_ = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_WORKERS_H_
