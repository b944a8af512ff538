#ifndef WARPLINE_SAMPLING_REGISTRY_CAPTURES_H_
#define WARPLINE_SAMPLING_REGISTRY_CAPTURES_H_

#include <atomic>
#include <set>

#include "base/mutex.h"
#include "cuda/api.h"
#include "cuda/calls.h"
#include "cuda/own_calls.h"
#include "sampling/locks.h"

namespace warpline::sampling {

// The stream captures that are open. Safe for any thread.
class Captures {
 public:
  explicit Captures(const cuda::Api& api) : api_(api) {}

  bool any() const { return any_.load(std::memory_order_relaxed); }

  // Whether work for `stream` would be captured. Streams also join a capture through events.
  bool Includes(CUstream stream) const {
    if (!any()) return false;
    const cuda::OwnCalls own(api_);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return api_.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  // The token shows that no capture begins or ends while another thread has the gate closed.
  void Set(const InsideGate& /*proof*/, CUstream stream, bool open) {
    const MutexLock lock(mutex_);
    if (open) {
      open_.insert(cuda::StreamId(stream));
    } else {
      open_.erase(cuda::StreamId(stream));
    }
    any_ = !open_.empty();
  }

 private:
  const cuda::Api& api_;
  std::atomic<bool> any_ = false;
  Mutex mutex_;
  std::set<const void*> open_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_CAPTURES_H_
