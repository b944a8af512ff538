#ifndef WARPLINE_CUDA_IDLE_PROBE_H_
#define WARPLINE_CUDA_IDLE_PROBE_H_

#include "base/clock.h"
#include "cuda/api.h"

namespace warpline::cuda {

enum class Idleness { kIdle, kBusy, kFailed };

// Waits, for a bounded time, until all work in a context has ended. It invalidates any stream
// capture that is open in the context, so the caller must know that there is none.
//
// Used within OwnCalls for the context, by one thread at a time.
class IdleProbe {
 public:
  IdleProbe(const Api& api, CUcontext context) : api_(api), context_(context) {}

  // While the work that it last gave up on is running, the time already spent on that counts
  // towards `deadline`. A kernel that never ends then costs one wait, and not one for each launch.
  Idleness Wait(Deadline deadline);

  // Whether the last Wait failed because a stream was being captured.
  bool met_capture() const { return met_capture_; }

  // Whether the work that the last Wait gave up on is still running.
  bool StillBusy();

  // Frees the event. Not for a context that is gone, whose events went with it.
  void Release();

 private:
  Idleness Poll(Deadline deadline);

  const Api& api_;
  CUcontext context_;
  CUevent event_ = nullptr;
  bool gave_up_ = false;
  bool met_capture_ = false;
  Duration waited_{};  // For the work before `event_`.
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_IDLE_PROBE_H_
