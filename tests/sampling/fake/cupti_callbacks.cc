// CUPTI's subscriber, its attaching and finalizing, and its small questions.

#include <cstdio>
#include <cstdlib>

#include "tests/sampling/fake/queue.h"

namespace fake_cuda {
namespace {

CUptiResult Subscribe(CUpti_SubscriberHandle* handle, CUpti_Subscriber_st subscriber) {
  World& world = TheWorld();
  if (world.machine.cupti_version / 10000 > world.machine.driver_version / 1000U) {
    return CUPTI_ERROR_NOT_INITIALIZED;
  }
  if (world.subscriber) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  if (!world.attached) {
    for (CUcontext context : world.contexts) RequireIdle("the first cuptiSubscribe", context);
  }
  world.attached = true;
  [[maybe_unused]] static const int registered = std::atexit([] {
    const Access access;
    TheWorld().torn_down = true;
  });
  *handle = &world.subscriber.emplace(std::move(subscriber));
  return CUPTI_SUCCESS;
}

CUptiResult SubscriberCall(const char* name, CUpti_SubscriberHandle handle,
                           FunctionRef<void()> body) {
  return CuptiCall(name, [&] {
    if (!TheWorld().subscriber || handle != &*TheWorld().subscriber) {
      Violate(Rule::kDeadHandle, std::string(name) + " without a subscription");
      return CUPTI_ERROR_INVALID_PARAMETER;
    }
    body();
    return CUPTI_SUCCESS;
  });
}

template <typename T>
CUptiResult CuptiAnswer(const char* name, T* answer, FunctionRef<T()> value) {
  return CuptiCall(name, [&] {
    *answer = value();
    return CUPTI_SUCCESS;
  });
}

}  // namespace

std::function<void(uint32_t, const void*)> DriverCallback() {
  const Access access;
  const auto& subscriber = TheWorld().subscriber;
  if (!subscriber) return nullptr;
  return [callback = subscriber->callback, user = subscriber->user](uint32_t id, const void* data) {
    callback(user, CUPTI_CB_DOMAIN_DRIVER_API, id, data);
  };
}

void FailFatally(int result) {
  const Access access;
  if (Subscribed(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR)) {
    CUpti_StateData data{};
    data.notification.result = static_cast<CUptiResult>(result);
    Unlocked([&, subscriber = *TheWorld().subscriber] {
      subscriber.callback(subscriber.user, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR,
                          &data);
    });
  }
  Detach();
}

extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  return CuptiAnswer<uint32_t>(__func__, version, [] { return TheWorld().machine.cupti_version; });
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  return CuptiAnswer<const char*>(__func__, text,
                                  [&] { return Intern("CUPTI_ERROR_" + std::to_string(result)); });
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t* id) {
  return CuptiAnswer<uint32_t>(__func__, id, [&] { return context->id; });
}

CUptiResult cuptiGetStreamIdEx(CUcontext /*context*/, CUstream stream, uint8_t /*per_thread*/,
                               uint32_t* id) {
  return CuptiAnswer<uint32_t>(__func__, id, [&] { return stream->id; });
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams* p) {
  return CuptiAnswer<uint64_t>(__func__, &p->cubinCrc, [&] {
    return CubinCrc({static_cast<const char*>(p->cubin), p->cubinSize});
  });
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  return CuptiCall(__func__, [&] {
    *name = domain == CUPTI_CB_DOMAIN_DRIVER_API ? DriverCallName(id) : RuntimeCallName(id);
    return *name != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
  });
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                           void* user) {
  return CuptiCall(__func__, [&] { return Subscribe(handle, {callback, user}); });
}

#if CUPTI_API_VERSION >= 130000
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                              void* user, CUpti_SubscriberParams* names) {
  return CuptiCall(__func__, [&] {
    if (const auto& old = TheWorld().subscriber) {
      std::snprintf(names->oldSubscriberName, names->oldSubscriberSize, "%s", old->name.c_str());
    }
    return Subscribe(handle, {callback, user, names->subscriberName});
  });
}
#endif

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  return SubscriberCall(__func__, handle, [] { TheWorld().subscriber.reset(); });
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return SubscriberCall(__func__, handle, [&] {
    if (on != 0) {
      handle->enabled.emplace(domain, id);
    } else {
      handle->enabled.erase({domain, id});
    }
  });
}

CUptiResult cuptiEnableAllDomains(uint32_t on, CUpti_SubscriberHandle handle) {
  if (on != 0) return CUPTI_ERROR_API_NOT_IMPLEMENTED;
  return SubscriberCall(__func__, handle, [&] { handle->enabled.clear(); });
}

// The configuration of SASS metrics survives.
CUptiResult cuptiFinalize() {
  return CuptiCall(__func__, [] {
    const World& world = TheWorld();
    if (ThisThread().callbacks > 0) Violate(Rule::kBadFinalize, "cuptiFinalize in a callback");
    for (CUcontext context : world.contexts) {
      if (context->tools.sampler)
        Violate(Rule::kBadFinalize, "cuptiFinalize with sampling enabled");
      RequireIdle("cuptiFinalize", context);
    }
    Detach();
    return CUPTI_SUCCESS;
  });
}

}  // extern "C"
}  // namespace fake_cuda
