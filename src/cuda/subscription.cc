#include "cuda/subscription.h"

#include <dlfcn.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "cuda/errors.h"
#include "cuda/own_calls.h"

namespace warpline::cuda {
namespace {

// A callback can still arrive after cuptiUnsubscribe, so what it touches first outlives everything.
constinit std::atomic<Subscription*> current_subscription = nullptr;
constinit std::atomic<int> callbacks_in_progress = 0;
constinit std::atomic<uint64_t> subscription_serial = 0;
constinit std::atomic<bool> heard_other_threads = false;

struct ThreadInCall {
  uint64_t subscription = 0;  // The one that heard this thread enter a call; 0 outside calls.
  uint64_t subscribed = 0;    // The last one that this thread began.
  CUpti_CallbackId id = 0;
  bool heard_echo = false;
};
constinit thread_local ThreadInCall thread_in_call;

// A harmless call that programs seldom make.
constexpr CUpti_CallbackId kEcho = CUPTI_DRIVER_TRACE_CBID_cuDeviceGetPCIBusId;

// Room for the calls that a CUPTI newer than our headers knows.
constexpr CUpti_CallbackId kCallbackIds = 2 * CUPTI_DRIVER_TRACE_CBID_SIZE;

// PyTorch runs a backward pass on threads of its own, while the thread that asked for it waits. So
// they never use CUDA beside that thread.
bool IsAutogradThread() {
  thread_local const bool is_autograd = [] {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    return std::string_view(name.data()).starts_with("pt_autograd_");
  }();
  return is_autograd;
}

}  // namespace

absl::Status SubscribeByName(const Api& api, CUpti_SubscriberHandle& handle,
                             CUpti_CallbackFunc callback) {
  CUpti_SubscriberHandle claimed = nullptr;
#if CUPTI_API_VERSION >= 130000
  // This version tells each tool the other's name.
  if (const auto subscribe = reinterpret_cast<decltype(&cuptiSubscribe_v2)>(
          dlsym(api.cupti_library, "cuptiSubscribe_v2"))) {
    std::array<char, 256> holder{};
    CUpti_SubscriberParams names{.structSize = CUpti_SubscriberParams_STRUCT_SIZE,
                                 .subscriberName = "warpline",
                                 .oldSubscriberName = holder.data(),
                                 .oldSubscriberSize = holder.size() - 1};
    absl::Status status =
        Explain(api, subscribe(&claimed, callback, nullptr, &names), "cuptiSubscribe");
    if (status.ok()) handle = claimed;
    if (status.ok() || holder[0] == '\0') return status;
    const recording::Problem problem = ToProblem(status);
    return Error(problem.code,
                 absl::StrCat(problem.message, " CUPTI names it \"", holder.data(), "\"."));
  }
#endif
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api, cuptiSubscribe, &claimed, callback, nullptr));
  handle = claimed;
  return absl::OkStatus();
}

absl::Status Subscription::Subscribe(Listener& listener) {
  static std::once_flag fork_handler;
  std::call_once(fork_handler,
                 [] { pthread_atfork(nullptr, nullptr, [] { current_subscription = nullptr; }); });
  const MutexLock lock(mutex_);
  WARPLINE_RETURN_IF_ERROR(SubscribeByName(api_, handle_, &OnCallback));
  fatal_error_ = CUPTI_SUCCESS;
  types_.resize(kCallbackIds);
  for (CUpti_CallbackId id = 1; id < kCallbackIds; ++id) {
    const char* name = nullptr;
    const CUptiResult named = api_.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
    if (named == CUPTI_ERROR_INVALID_PARAMETER) continue;  // There is no such call.
    WARPLINE_RETURN_IF_ERROR(Explain(api_, named, "cuptiGetCallbackName"));
    if (name != nullptr) types_[id] = ClassifyCall(name);
    if (types_[id].kind == CallKind::kIgnored && id != kEcho) continue;
    const CUptiResult watched =
        api_.cuptiEnableCallback(1, handle_, CUPTI_CB_DOMAIN_DRIVER_API, id);
    // CUPTI refuses a call that is newer than the driver, and so cannot be made.
    if (watched == CUPTI_ERROR_INVALID_PARAMETER && id > CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx)
      continue;
    WARPLINE_RETURN_IF_ERROR(Explain(api_, watched, "cuptiEnableCallback"));
  }
  WARPLINE_RETURN_IF_ERROR(Watch(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED));
  WARPLINE_RETURN_IF_ERROR(
      Watch(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING));
  // Where CUPTI does not know this notice, the echo in IsAlive still finds out.
  Watch(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR).IgnoreError();
  listener_ = &listener;
  serial_ = thread_in_call.subscribed = ++subscription_serial;
  heard_other_threads = false;
  current_subscription = this;
  return absl::OkStatus();
}

absl::Status Subscription::Watch(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on) {
  if (handle_ == nullptr || muted_ || fatal_error()) return absl::OkStatus();
  return WARPLINE_CALL(api_, cuptiEnableCallback, on ? 1 : 0, handle_, domain, id);
}

absl::Status Subscription::WatchModules() {
  const MutexLock lock(mutex_);
  WARPLINE_RETURN_IF_ERROR(Watch(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED));
  return Watch(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
}

void Subscription::WatchLaunchedModules(bool on) {
  const MutexLock lock(mutex_);
  launch_watchers_ += on ? 1 : -1;
  if (launch_watchers_ != (on ? 1 : 0)) return;
  // Without it, launches are matched to their samples by name.
  Watch(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_PROFILED, on).IgnoreError();
}

void Subscription::Mute() {
  const MutexLock lock(mutex_);
  if (handle_ != nullptr && !muted_ && !fatal_error()) api_.cuptiEnableAllDomains(0, handle_);
  Watch(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING).IgnoreError();
  muted_ = true;
  heard_other_threads = true;
}

bool Subscription::IsAlive() {
  const MutexLock lock(mutex_);
  if (handle_ == nullptr || muted_) return handle_ != nullptr;
  thread_in_call.heard_echo = false;
  std::array<char, 32> unused{};
  const CUresult result = api_.cuDeviceGetPCIBusId(unused.data(), unused.size(), 0);
  if (!fatal_error() && (thread_in_call.heard_echo || result == CUDA_ERROR_DEINITIALIZED))
    return true;
  handle_ = nullptr;
  ++subscription_serial;  // No thread is inside a watched call any more.
  return false;
}

bool Subscription::Unsubscribe(Deadline deadline) {
  Subscription* self = this;
  current_subscription.compare_exchange_strong(self, nullptr);
  if (const MutexLock lock(mutex_); serial_ == 0 && handle_ == nullptr) return true;
  while (callbacks_in_progress > 0 && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  const bool unused = Clock::now() < deadline;
  const MutexLock lock(mutex_);
  if (handle_ != nullptr && !fatal_error()) api_.cuptiUnsubscribe(handle_);
  handle_ = nullptr;
  return unused;
}

bool Subscription::InsideCall() {
  return OwnCalls::InProgress() ||
         (thread_in_call.subscription != 0 && thread_in_call.subscription == subscription_serial);
}

bool Subscription::HeardOtherThreads() { return heard_other_threads; }

void Subscription::OnCallback(void* /*self*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void* data) {
  if (current_subscription.load(std::memory_order_relaxed) == nullptr) return;
  ++callbacks_in_progress;
  if (Subscription* self = current_subscription) {
    try {
      if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        self->Dispatch(id, *static_cast<const CUpti_CallbackData*>(data));
      } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        self->Dispatch(id, *static_cast<const CUpti_ResourceData*>(data));
      } else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
        const CUptiResult result = static_cast<const CUpti_StateData*>(data)->notification.result;
        self->fatal_error_ = result != CUPTI_SUCCESS ? result : CUPTI_ERROR_UNKNOWN;
      }
    } catch (const std::exception&) {
      self->listener_->OnException();
    }
  }
  --callbacks_in_progress;
}

void Subscription::Dispatch(CUpti_CallbackId id, const CUpti_CallbackData& call) const {
  ThreadInCall& thread = thread_in_call;
  if (id == kEcho) thread.heard_echo = true;
  if (id == kEcho || OwnCalls::InProgress() || id >= types_.size()) return;
  const bool inside = thread.subscription == serial_;
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (inside) return;
    thread.subscription = serial_;
    thread.id = id;
    if (thread.subscribed != serial_ && !heard_other_threads.load(std::memory_order_relaxed) &&
        !IsAutogradThread()) {
      heard_other_threads = true;
    }
    listener_->OnEnter(types_[id], call);
  } else if (inside && thread.id == id) {
    struct Leave {
      ~Leave() { thread_in_call.subscription = 0; }
    } const leave;
    listener_->OnExit(types_[id], call);
  }
}

void Subscription::Dispatch(CUpti_CallbackId id, const CUpti_ResourceData& resource) const {
  const auto module = [&] {
    const auto& data = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
    return Module{data.moduleId, {data.pCubin, data.cubinSize}};
  };
  switch (id) {
    case CUPTI_CBID_RESOURCE_CONTEXT_CREATED:
      return listener_->OnContextCreated(resource.context);
    case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
      return listener_->OnContextDestroyed(resource.context);
    case CUPTI_CBID_RESOURCE_MODULE_LOADED:
      return listener_->OnModuleLoaded(module());
    case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING:
      return listener_->OnModuleUnloading(module());
    case CUPTI_CBID_RESOURCE_MODULE_PROFILED:
      return listener_->OnModuleLaunched(module());
    default:
      return;
  }
}

}  // namespace warpline::cuda
