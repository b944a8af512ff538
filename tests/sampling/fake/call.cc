#include "tests/sampling/fake/call.h"

#include <unordered_map>
#include <utility>

#include "tests/sampling/fake/queue.h"
#include "tests/sampling/fake/tools.h"

namespace fake_cuda {
namespace {

struct NamedCall {
  CUpti_CallbackId id;
  const char* name;
};

// The build lists these from CUPTI's headers.
constexpr NamedCall kDriverCalls[] = {
#include "driver_calls.inc"
};
constexpr NamedCall kRuntimeCalls[] = {
#include "runtime_calls.inc"
};

// Ids begin at 1 and have no gaps.
template <size_t N>
const char* NameIn(const NamedCall (&calls)[N], CUpti_CallbackId id) {
  return id >= 1 && id <= N && calls[id - 1].id == id ? calls[id - 1].name : nullptr;
}

CUpti_CallbackId IdOf(std::string_view name) {
  static const auto* const ids = [] {
    auto* all = new std::unordered_map<std::string_view, CUpti_CallbackId>;
    for (const NamedCall& call : kDriverCalls) all->emplace(call.name, call.id);
    return all;
  }();
  const auto found = ids->find(name);
  return found != ids->end() ? found->second : 0;
}

// Counts the call and runs its hook. Gives the failure that the test asked for, or 0.
int Arrive(std::string_view name) {
  Function& function = TheWorld().functions[std::string(name.substr(0, name.find('_')))];
  const uint64_t number = ++function.calls;
  const int failure =
      function.failing_call == 0 || function.failing_call == number ? function.failure : 0;
  if (const std::function<void()> hook = function.hook) Unlocked(hook);
  return failure;
}

void Raise(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (!Subscribed(domain, id)) return;
  const CUpti_CallbackFunc callback = TheWorld().subscriber->callback;
  void* const user = TheWorld().subscriber->user;
  Unlocked([&] {
    Thread& thread = ThisThread();
    ++thread.callbacks;
    thread.in_subscriber = true;
    callback(user, domain, id, data);
    thread.in_subscriber = false;
    --thread.callbacks;
  });
}

CUcontext CurrentContext() {
  const Thread& thread = ThisThread();
  return thread.depth == 0 ? nullptr : thread.contexts[thread.depth - 1];
}

CUresult Refusal(const Call& call, Needs needs) {
  if (TheWorld().forked) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == Needs::kNothing) return CUDA_SUCCESS;
  if (call.context == nullptr || call.context->id == 0) return CUDA_ERROR_INVALID_CONTEXT;
  return call.context->fault;
}

}  // namespace

Access::Access() : in_subscriber_(std::exchange(ThisThread().in_subscriber, false)) {
  TheWorld();
  WorldMutex().lock();
  Advance();
}

Access::~Access() {
  WorldMutex().unlock();
  ThisThread().in_subscriber = in_subscriber_;
}

void Unlocked(const std::function<void()>& body) {
  WorldMutex().unlock();
  body();
  WorldMutex().lock();
  Advance();
}

CUresult DriverCall(const char* name, Needs needs, const void* arguments,
                    FunctionRef<CUresult(const Call&)> body, CUfunction launched) {
  const Access access;
  World& world = TheWorld();
  Thread& thread = ThisThread();
  const bool outermost = thread.calls++ == 0;
  const bool for_runtime = thread.runtime_correlation != 0 && thread.callbacks == 0;
  const Call call{name, CurrentContext(),
                  for_runtime ? thread.runtime_correlation : ++world.last_correlation};
  const CUpti_CallbackId id = IdOf(name);
  const uint64_t start_ns = Now();
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionName = name,
                          .functionParams = arguments,
                          .functionReturnValue = &result,
                          .symbolName = launched != nullptr ? launched->name : nullptr,
                          .context = call.context,
                          .correlationId = call.correlation};
  Raise(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);

  const int submits = needs == Needs::kSubmission ? 1 : 0;
  const int frees = needs == Needs::kFree ? 1 : 0;
  world.freeing += frees;
  world.submitting += submits;
  result = static_cast<CUresult>(Arrive(name));
  if (result == CUDA_SUCCESS) result = Refusal(call, needs);
  if (result == CUDA_SUCCESS) result = body(call);
  world.submitting -= submits;
  world.freeing -= frees;

  data.callbackSite = CUPTI_API_EXIT;
  data.context = CurrentContext();
  Raise(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  if (outermost) TraceCall(CUPTI_ACTIVITY_KIND_DRIVER, id, call.correlation, start_ns);
  --thread.calls;
  return result;
}

CUptiResult CuptiCall(const char* name, FunctionRef<CUptiResult()> body) {
  const Access access;
  if (TheWorld().forked || TheWorld().torn_down) {
    Violate(Rule::kWrongProcess, std::string(name) + " in a forked child, or after CUPTI's exit");
  }
  const auto failure = static_cast<CUptiResult>(Arrive(name));
  if (failure == CUPTI_ERROR_HARDWARE_BUSY) {
    Detach();
    TheWorld().detached_by_error = true;
  }
  return failure != CUPTI_SUCCESS ? failure : body();
}

void Detach() {
  World& world = TheWorld();
  for (CUcontext context : world.contexts) context->tools = {};
  world.attached = false;
  world.subscriber.reset();
  world.trace = {};
}

CUptiResult ContextCall(const char* name, CUcontext context, Effect effect,
                        FunctionRef<CUptiResult(ContextTools&)> body) {
  World& world = TheWorld();
  const auto check_submissions = [&] {
    if (effect == Effect::kChange && world.submitting > 0) {
      Violate(Rule::kChangeDuringLaunch, std::string(name) + " while a thread is submitting work");
    }
  };
  {
    const Access access;
    if (++world.in_cupti > 1) {
      Violate(Rule::kTwoThreadsInCupti, std::string(name) + " while another thread is in CUPTI");
    }
  }
  const CUptiResult result = CuptiCall(name, [&] {
    check_submissions();
    if (context != nullptr && context->id != 0) return body(context->tools);
    Violate(Rule::kDeadHandle, std::string(name) + " on a context that is gone");
    return CUPTI_ERROR_INVALID_CONTEXT;
  });
  const Access access;
  --world.in_cupti;
  return result;
}

bool Subscribed(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const auto& subscriber = TheWorld().subscriber;
  return subscriber && subscriber->enabled.contains({domain, id});
}

void RaiseResource(CUpti_CallbackId id, CUcontext context, CUmodule module) {
  CUpti_ModuleResourceData details{};
  if (module != nullptr) details = {module->id, module->image.size(), module->image.data()};
  const CUpti_ResourceData data{.context = context,
                                .resourceDescriptor = module != nullptr ? &details : nullptr};
  Raise(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

const char* DriverCallName(CUpti_CallbackId id) { return NameIn(kDriverCalls, id); }
const char* RuntimeCallName(CUpti_CallbackId id) { return NameIn(kRuntimeCalls, id); }

void AsRuntimeCall(uint32_t callback_id, const std::function<void()>& body) {
  const Access access;
  Thread& thread = ThisThread();
  const uint64_t start_ns = Now();
  thread.runtime_correlation = ++TheWorld().last_correlation;
  ++thread.calls;
  Unlocked(body);
  --thread.calls;
  TraceCall(CUPTI_ACTIVITY_KIND_RUNTIME, callback_id, std::exchange(thread.runtime_correlation, 0),
            start_ns);
}

}  // namespace fake_cuda
