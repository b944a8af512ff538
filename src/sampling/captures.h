#ifndef WARPLINE_SAMPLING_CAPTURES_H_
#define WARPLINE_SAMPLING_CAPTURES_H_

#include <atomic>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "sampling/cuda_api.h"
#include "sampling/own_calls.h"

namespace warpline::sampling {

// The stream captures that are open. Safe for any thread; none begins while the gate is closed.
class Captures {
 public:
  explicit Captures(const CudaApi& api) : api_(api) {}

  bool any() const { return any_.load(std::memory_order_relaxed); }

  // Whether work for `stream` would be captured. Streams also join a capture through events.
  bool Includes(CUstream stream) const {
    if (!any()) return false;
    const OwnCalls own(api_);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return api_.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  void Set(CUstream stream, bool open) {
    // This handle names another stream in each thread.
    const Key key{stream,
                  stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id()};
    const std::lock_guard lock(mutex_);
    if (open) {
      open_.insert(key);
    } else {
      open_.erase(key);
    }
    any_ = !open_.empty();
  }

 private:
  using Key = std::pair<CUstream, std::thread::id>;

  const CudaApi& api_;
  std::atomic<bool> any_ = false;
  std::mutex mutex_;
  std::set<Key> open_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CAPTURES_H_
