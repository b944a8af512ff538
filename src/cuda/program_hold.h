// Brings a running program to a state in which CUPTI can come or go: no stream capture is open, no
// thread is inside the driver, and the GPU is idle.
//
// The program is held only once its queued work has been seen to end by itself, so a kernel that
// never ends costs it nothing. If the GPU then does not fall idle about as quickly, a kernel may be
// waiting for a launch that is held back. So the program is let go, and the hold is tried again.

#ifndef WARPLINE_CUDA_PROGRAM_HOLD_H_
#define WARPLINE_CUDA_PROGRAM_HOLD_H_

#include <functional>
#include <vector>

#include "absl/status/status.h"
#include "base/clock.h"
#include "cuda/call_watch.h"

namespace warpline::cuda {

// For one of warpline's own threads, and one at a time.
class ProgramHold {
 public:
  // `cancelled` is asked every few milliseconds, and before each use of the driver.
  ProgramHold(CallWatch& watch, std::function<bool()> cancelled)
      : watch_(watch), cancelled_(std::move(cancelled)) {}
  ProgramHold(const ProgramHold&) = delete;
  ProgramHold& operator=(const ProgramHold&) = delete;
  ~ProgramHold() { Release(); }

  // On success the program is held until Release, but for a few seconds at most. Otherwise it runs
  // on, and the error says what was in the way.
  absl::Status Acquire(Duration patience);
  // False if the hold has lasted so long that a thread has gone on regardless.
  bool IsUnbroken() const { return watch_.breaches() == breaches_before_; }
  void Release();
  // The longest that the program was held beyond its queued work, also in tries that failed.
  Duration longest_pause() const { return longest_pause_; }

  // The contexts that exist, while the program is held.
  const std::vector<CUcontext>& contexts() const { return contexts_; }

 private:
  absl::Status TryOnce(bool is_first, Deadline deadline);
  // These leave gates closed, whether they succeed or not.
  absl::Status WaitForQueuedWork(Deadline deadline);
  absl::Status Hold(Duration allowance);
  absl::Status CloseCaptures();
  bool Close(Gate& gate, Deadline deadline);
  void OpenGates();

  CallWatch& watch_;
  const std::function<bool()> cancelled_;
  std::vector<Gate*> closed_;
  std::vector<CUcontext> contexts_;
  uint64_t breaches_before_ = 0;
  Duration queued_{};  // The longest that the program's queued work has been seen to take.
  Deadline idle_since_{};
  Duration longest_pause_{};
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_PROGRAM_HOLD_H_
