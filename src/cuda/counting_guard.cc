#include "cuda/counting_guard.h"

#include <cstdlib>
#include <utility>

#include "cuda/own_calls.h"
#include "cuda/subscription.h"

namespace warpline::cuda {

CountingGuard& CountingGuard::Get() {
  static CountingGuard* const guard = [] {
    std::atexit([] { Get().cupti_ended_ = true; });
    return new CountingGuard;
  }();
  return *guard;
}

void CountingGuard::NoteCounted(const Api& api, uint32_t gpu, CUcontext context) {
  const MutexLock lock(mutex_);
  if (counted_.empty()) api_ = api;
  counted_[gpu] = context;
}

void CountingGuard::Unset(uint32_t gpu, CUcontext context) const {
  CUcontext current = nullptr;
  api_.cuCtxGetCurrent(&current);
  const OwnCalls own(api_, current == context ? nullptr : context);
  CUpti_SassMetricsUnsetConfig_Params unset{
      .structSize = CUpti_SassMetricsUnsetConfig_Params_STRUCT_SIZE, .deviceIndex = gpu};
  api_.cuptiSassMetricsUnsetConfig(&unset);
}

void CountingGuard::OnContextDestroyed(CUcontext context) {
  if (cupti_ended_) return;
  const MutexLock lock(mutex_);
  std::erase_if(counted_, [&](const auto& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (entry.second == context) Unset(entry.first, context);
    return entry.second == context;
  });
}

bool CountingGuard::IsNeeded() {
  const MutexLock lock(mutex_);
  return !counted_.empty();
}

bool CountingGuard::Subscribe() {
  const MutexLock lock(mutex_);
  if (handle_ != nullptr || counted_.empty()) return handle_ != nullptr;
  const auto watch = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id)
                         ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
                           return api_.cuptiEnableCallback(1, handle_, domain, id) == CUPTI_SUCCESS;
                         };
  if (!SubscribeByName(api_, handle_, &OnCallback).ok() ||
      !watch(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)) {
    // Better no more counts than a crash.
    for (const auto& [gpu, context] : std::exchange(counted_, {})) Unset(gpu, context);
    if (handle_ != nullptr) api_.cuptiUnsubscribe(std::exchange(handle_, nullptr));
    return false;
  }
  watch(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch);
  watch(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz);
  return true;
}

bool CountingGuard::Unsubscribe() {
  MutexLock lock(mutex_);
  CUpti_SubscriberHandle handle = std::exchange(handle_, nullptr);
  const auto unsubscribe = api_.cuptiUnsubscribe;
  lock.Unlock();  // A callback may be waiting for it.
  if (handle != nullptr) unsubscribe(handle);
  return graph_launched_.exchange(false);
}

void CountingGuard::OnCallback(void* /*self*/, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                               const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    Get().OnContextDestroyed(static_cast<const CUpti_ResourceData*>(data)->context);
  } else {
    Get().graph_launched_ = true;
  }
}

}  // namespace warpline::cuda
