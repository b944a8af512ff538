#ifndef WARPLINE_CUDA_SUBSCRIPTION_H_
#define WARPLINE_CUDA_SUBSCRIPTION_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "cuda/api.h"
#include "cuda/calls.h"

namespace warpline::cuda {

struct Module {
  uint32_t id = 0;
  std::string_view cubin;  // Valid during the callback.
};

// Hears of the program's calls, on the threads that make them. Calls do not nest, and each OnEnter
// is followed by its OnExit unless the subscription ends between them.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void OnEnter(CallType type, const CUpti_CallbackData& call) = 0;
  virtual void OnExit(CallType type, const CUpti_CallbackData& call) = 0;
  // These come from inside the driver, which must not be called, except to give back what a
  // context holds just before it is destroyed.
  virtual void OnContextCreated(CUcontext context) = 0;
  virtual void OnContextDestroyed(CUcontext context) = 0;
  virtual void OnModuleLoaded(Module module) = 0;
  virtual void OnModuleUnloading(Module module) = 0;
  virtual void OnModuleLaunched(Module module) = 0;
  // One of the functions above threw an exception, which happens only when memory runs out.
  virtual void OnException() noexcept = 0;
};

// Subscribes as warpline. `handle` is set only on success.
absl::Status SubscribeByName(const Api& api, CUpti_SubscriberHandle& handle,
                             CUpti_CallbackFunc callback);

// The process's one subscription to CUPTI's callbacks. A forked child hears nothing.
class Subscription {
 public:
  explicit Subscription(const Api& api) : api_(api) {}

  // CUPTI waits for the device when it attaches to the process.
  absl::Status Subscribe(Listener& listener);

  absl::Status WatchModules();

  // OnModuleLaunched costs every launch, so it comes only while some thread has asked for it. A
  // kernel launched with it on, before sampling is enabled in its context, is never attributed.
  void WatchLaunchedModules(bool on);

  // Ends all callbacks but OnContextDestroyed. For use inside one.
  void Mute();

  // After some errors, busy counters among them, CUPTI silently detaches and frees the
  // subscription. Calls in progress then get no OnExit, and using its handle would corrupt the
  // heap. So this must be asked after each error of sampling or counting. It finds out by making a
  // harmless call and listening for its callback.
  bool IsAlive();

  // The error over which CUPTI has announced that it detaches, if it has. IsAlive is then false.
  std::optional<CUptiResult> fatal_error() const {
    const CUptiResult error = fatal_error_;
    return error != CUPTI_SUCCESS ? std::optional(error) : std::nullopt;
  }

  // Ends all callbacks and waits for those in progress. Returns false if the listener is
  // still in use at the deadline.
  bool Unsubscribe(Deadline deadline);

  // Whether this thread is inside a watched call, as it is in a signal handler that interrupted
  // one.
  static bool InsideCall();

  // Whether threads other than the subscriber's have made watched calls. After Mute they may have.
  // PyTorch's autograd threads do not count.
  static bool HeardOtherThreads();

 private:
  static void CUPTIAPI OnCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                  const void* data);
  void Dispatch(CUpti_CallbackId id, const CUpti_CallbackData& call) const;
  void Dispatch(CUpti_CallbackId id, const CUpti_ResourceData& resource) const;
  absl::Status Watch(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on = true)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Api& api_;
  Listener* listener_ = nullptr;
  uint64_t serial_ = 0;
  std::vector<CallType> types_;  // By callback id.
  std::atomic<CUptiResult> fatal_error_ = CUPTI_SUCCESS;

  Mutex mutex_;  // CUPTI leaves it to us to serialise changes.
  CUpti_SubscriberHandle handle_ ABSL_GUARDED_BY(mutex_) = nullptr;
  bool muted_ ABSL_GUARDED_BY(mutex_) = false;
  int launch_watchers_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_SUBSCRIPTION_H_
