#ifndef WARPLINE_CUDA_COUNTING_GUARD_H_
#define WARPLINE_CUDA_COUNTING_GUARD_H_

#include <atomic>
#include <cstdint>
#include <map>

#include "base/mutex.h"
#include "cuda/api.h"

namespace warpline::cuda {

// Keeps a program that destroys a context from crashing at exit.
//
// CUPTI's configuration for counting owns a buffer in the context that was last counted. If that
// context is destroyed first, as by cudaDeviceReset, CUPTI frees the buffer at exit and crashes. So
// the configuration must be unset just before. It cannot be unset any earlier, since none can be
// set again in the process. Between collections the guard therefore subscribes to CUPTI by itself.
//
// There is one for the process, as there is one CUPTI. Safe for any thread.
class CountingGuard {
 public:
  // The first call must follow the loading of CUPTI, whose end at exit it watches for.
  static CountingGuard& Get();

  void NoteCounted(const Api& api, uint32_t gpu, CUcontext context);
  // From the driver's callback.
  void OnContextDestroyed(CUcontext context);
  bool IsNeeded();

  // Takes over from a collection that has unsubscribed. False if there is nothing left to guard.
  bool Subscribe();
  // Makes way for a collection. True if a graph was launched meanwhile.
  bool Unsubscribe();

 private:
  void Unset(uint32_t gpu, CUcontext context) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static void CUPTIAPI OnCallback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                  const void* data);

  Mutex mutex_;
  Api api_ ABSL_GUARDED_BY(mutex_);
  std::map<uint32_t, CUcontext> counted_ ABSL_GUARDED_BY(mutex_);  // By GPU.
  CUpti_SubscriberHandle handle_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::atomic<bool> graph_launched_ = false;
  std::atomic<bool> cupti_ended_ = false;
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_COUNTING_GUARD_H_
