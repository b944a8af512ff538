#ifndef WARPLINE_SAMPLING_OWN_CALLS_H_
#define WARPLINE_SAMPLING_OWN_CALLS_H_

#include "sampling/cuda_api.h"

namespace warpline::sampling {

// A scope in which warpline calls the driver on this thread. Those calls raise callbacks like the
// program's, which are to be ignored; and an event query in the default capture mode would
// invalidate another thread's stream capture. `context`, if given, is current within the scope.
class OwnCalls {
 public:
  explicit OwnCalls(const CudaApi& api, CUcontext context = nullptr);
  ~OwnCalls();
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;

  static bool InProgress() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;

  const CudaApi& api_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_ = false;
  bool pushed_ = false;
};

// Null if this thread has none, or one that has been reset.
CUcontext LiveCurrentContext(const CudaApi& api);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_OWN_CALLS_H_
