#ifndef WARPLINE_SAMPLING_SOURCES_COUNTERS_WINDOW_PACER_H_
#define WARPLINE_SAMPLING_SOURCES_COUNTERS_WINDOW_PACER_H_

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "base/clock.h"
#include "base/mutex.h"

namespace warpline::sampling {

// Decides when the counters are sampled. Windows follow one another while the program uses the GPU,
// and cover about a tenth of that time. A kernel that runs only briefly could fall between them,
// so its first launches wait for the next to open. They never wait for the GPU.
//
// Safe for any thread.
class WindowPacer {
 public:
  // For the program's threads, around a launch of the kernel or graph `handle`. The second may also
  // be called without the first.
  void BeforeLaunch(const void* handle);
  void AfterLaunch();

  // For the thread that samples: waits until a window is due, or returns false after End.
  // `gpu_was_busy` is about the last window.
  bool AwaitTurn(bool gpu_was_busy);
  // Once sampling has started: lets the waiting launches go, and returns when it is to stop.
  void KeepWindowOpen();

  void End();

 private:
  Mutex mutex_;
  Condition changed_;
  absl::flat_hash_map<const void*, uint64_t> launches_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point last_launch_ ABSL_GUARDED_BY(mutex_);
  uint64_t windows_ ABSL_GUARDED_BY(mutex_) = 0;
  // The launches that waited for this window: how many have yet to return, and when one last did.
  int launching_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::time_point launched_ ABSL_GUARDED_BY(mutex_);
  const Clock::time_point created_ = Clock::now();
  Duration waited_ ABSL_GUARDED_BY(mutex_){};
  bool resting_ ABSL_GUARDED_BY(mutex_) = false;
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_COUNTERS_WINDOW_PACER_H_
