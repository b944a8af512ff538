#ifndef WARPLINE_CUDA_OWN_CALLS_H_
#define WARPLINE_CUDA_OWN_CALLS_H_

#include "cuda/api.h"

namespace warpline::cuda {

// A scope in which warpline calls the driver on this thread. Those calls raise callbacks like the
// program's, which are to be ignored; and an event query in the default capture mode would
// invalidate another thread's stream capture. `context`, if given, is current within the scope.
class OwnCalls {
 public:
  explicit OwnCalls(const Api& api, CUcontext context = nullptr);
  ~OwnCalls();
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;

  static bool InProgress() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;

  const Api& api_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_ = false;
  bool pushed_ = false;
};

// The CUfunction in the current context for `handle`, which may be a CUfunction or a CUkernel. This
// may load the kernel's module.
CUfunction FunctionOf(const Api& api, CUfunction handle);

// Takes a reference to a GPU's primary context, if the program has one there. Otherwise returns
// null.
CUcontext RetainIfActive(const Api& api, CUdevice gpu);

// This thread's current context. Returns null if it has none, or one that has been reset.
CUcontext LiveCurrentContext(const Api& api);

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_OWN_CALLS_H_
