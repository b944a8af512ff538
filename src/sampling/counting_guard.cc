#include "sampling/counting_guard.h"

#include <cstdlib>
#include <utility>

#include "sampling/own_calls.h"
#include "sampling/subscription.h"

namespace warpline::sampling {

CountingGuard& CountingGuard::Get() {
  static CountingGuard* const guard = [] {
    std::atexit([] { Get().cupti_ended_ = true; });
    return new CountingGuard;
  }();
  return *guard;
}

void CountingGuard::NoteCounted(const CudaApi& api, uint32_t gpu, CUcontext context) {
  const std::lock_guard lock(mutex_);
  if (counted_.empty()) api_ = api;
  counted_[gpu] = context;
}

void CountingGuard::OnContextDestroyed(CUcontext context) {
  if (cupti_ended_) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(counted_, [&](const auto& entry) {
    if (entry.second != context) return false;
    CUcontext current = nullptr;
    api_.cuCtxGetCurrent(&current);
    const OwnCalls own(api_, current == context ? nullptr : context);
    CUpti_SassMetricsUnsetConfig_Params unset{
        .structSize = CUpti_SassMetricsUnsetConfig_Params_STRUCT_SIZE, .deviceIndex = entry.first};
    api_.cuptiSassMetricsUnsetConfig(&unset);
    return true;
  });
}

bool CountingGuard::needed() {
  const std::lock_guard lock(mutex_);
  return !counted_.empty();
}

void CountingGuard::Subscribe() {
  const std::lock_guard lock(mutex_);
  if (handle_ != nullptr || counted_.empty()) return;
  if (!SubscribeByName(api_, handle_, &OnCallback).ok()) return;
  api_.cuptiEnableCallback(1, handle_, CUPTI_CB_DOMAIN_RESOURCE,
                           CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  for (const auto id :
       {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz}) {
    api_.cuptiEnableCallback(1, handle_, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
}

bool CountingGuard::Unsubscribe() {
  std::unique_lock lock(mutex_);
  CUpti_SubscriberHandle handle = std::exchange(handle_, nullptr);
  const auto unsubscribe = api_.cuptiUnsubscribe;
  lock.unlock();  // A callback may be waiting for it.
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

}  // namespace warpline::sampling
