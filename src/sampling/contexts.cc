#include "sampling/contexts.h"

#include <algorithm>
#include <utility>

#include "sampling/device.h"
#include "sampling/errors.h"
#include "sampling/own_calls.h"

namespace warpline::sampling {
namespace {

using State = Context::State;

// For the gate and an idle device together, before sampling starts. A kernel that is running may be
// waiting for the launch that we hold, so this is well below the usual watchdogs of such kernels.
constexpr auto kStartWait = std::chrono::seconds(1);

// Once that wait has failed, a later launch only looks whether the device has fallen idle.
constexpr auto kGlance = std::chrono::milliseconds(1);

// For another process that is only trying the counters.
constexpr auto kClaimWait = std::chrono::milliseconds(500);

bool MayTry(const Context& context) { return NowNs() >= context.next_try_ns; }

void BackOff(Context& context, uint64_t begin_ns) {
  constexpr uint64_t kTimesTheWait = 10;
  const uint64_t now_ns = NowNs();
  context.next_try_ns = now_ns + kTimesTheWait * (now_ns - begin_ns);
}

}  // namespace

Context* Contexts::Find(CUcontext handle) {
  const std::lock_guard lock(mutex_);
  for (Context& context : contexts_) {
    if (context.handle == handle && context.state != State::kGone) return &context;
  }
  return nullptr;
}

Context* Contexts::FindOrAdd(CUcontext handle) {
  if (handle == nullptr) return nullptr;
  if (Context* known = Find(handle)) return last_ = known;
  const OwnCalls own(parts_.api, handle);
  CUdevice gpu = 0;
  if (parts_.api.cuCtxGetDevice(&gpu) != CUDA_SUCCESS) return nullptr;
  const recording::Device device = DescribeDevice(parts_.api, gpu);
  parts_.facts.AddDevice(gpu, device);

  std::unique_lock lock(mutex_);
  for (Context& context : contexts_) {  // Another thread may have been quicker.
    if (context.handle == handle && context.state != State::kGone) return &context;
  }
  Context& context = contexts_.emplace_back(parts_.api, handle, gpu);
  context.default_period = DefaultPeriod(device);
  context.period = parts_.period != 0 ? parts_.period : context.default_period;
  lock.unlock();
  parts_.on_new(context);
  return &context;
}

std::vector<Context*> Contexts::All() {
  const std::lock_guard lock(mutex_);
  std::vector<Context*> all;
  for (Context& context : contexts_) {
    if (context.state != State::kGone) all.push_back(&context);
  }
  return all;
}

void Contexts::Fail(Context& context, const absl::Status& error) const {
  context.failure = error;
  context.state = State::kFailed;
  Report(error);
}

void Contexts::Report(const absl::Status& error) const {
  parts_.facts.AddProblem(error);
  parts_.on_enabled();
  parts_.on_error();
}

void Contexts::EnableExclusively(Context& context) {
  if (context.state != State::kNew) return;
  const OwnCalls own(parts_.api, context.handle);
  if (parts_.counters_forbidden) {
    return Fail(context, Explain(parts_.api, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, ""));
  }
  if (!Claim(context, After(kClaimWait))) {
    return Fail(context, Explain(parts_.api, CUPTI_ERROR_HARDWARE_BUSY, ""));
  }
  auto sampler = PcSampler::Enable(parts_.api, context.handle, context.period);
  parts_.on_enabled();
  if (!sampler.ok()) {
    context.claim.reset();
    return Fail(context, sampler.status());
  }
  context.sampler = *std::move(sampler);
  context.state = State::kStopped;
  NameCallees(context);
}

// Asking for function records makes CUPTI learn all of a module's functions as it is loaded. If
// sampling is not enabled in the context by then, none of them is ever attributed.
void Contexts::NameCallees(Context& context) const {
  if (!expects_callees() || context.sampler == nullptr || context.state == State::kFailed ||
      std::exchange(context.names_callees, true)) {
    return;
  }
  const OwnCalls own(parts_.api, context.handle);
  if (const absl::Status status = WARPLINE_CALL(parts_.api, cuptiActivityEnableContext,
                                                context.handle, CUPTI_ACTIVITY_KIND_FUNCTION);
      !status.ok()) {
    Report(status);
  }
}

void Contexts::ExpectCallees(Hold& hold) {
  if (!hold.TakeControl(After(kStartWait))) return;
  expects_callees_ = true;
  for (Context* context : All()) NameCallees(*context);
  hold.ReleaseControl();
}

absl::Status Contexts::Disable(Context& context) const {
  if (std::exchange(context.names_callees, false)) {
    parts_.api.cuptiActivityDisableContext(context.handle, CUPTI_ACTIVITY_KIND_FUNCTION);
  }
  return context.sampler->Disable();
}

void Contexts::Enable(Hold& hold, Context& context) {
  if (context.state != State::kNew || !MayTry(context)) return;
  const Facts::SetupStart setup = Facts::BeginSetup();
  if (hold.TakeExclusive(After(kStartWait))) {
    EnableExclusively(context);
    hold.ReleaseExclusive();
  } else {
    BackOff(context, setup.ns);
    parts_.facts.AddProblem(Error(
        "sampling_delayed",
        "Some launches were not sampled, since another thread stayed inside a CUDA call while "
        "sampling was to begin. Kernels of graphs that ran meanwhile may have no samples at all."));
  }
  parts_.facts.AddSetupTime(setup, "enabling sampling");
}

Idleness Contexts::WaitForIdle(Context& context, Deadline deadline) const {
  if (parts_.captures.any()) return context.used ? Idleness::kBusy : Idleness::kIdle;
  const OwnCalls own(parts_.api, context.handle);
  parts_.on_wait(true);
  const Idleness idleness = context.idle.Wait(deadline);
  parts_.on_wait(false);
  return idleness;
}

bool Contexts::Claim(Context& context, Deadline deadline) {
  {
    const std::lock_guard lock(mutex_);
    for (Context& other : contexts_) {
      if (context.claim != nullptr || other.gpu != context.gpu) continue;
      context.claim = other.state == State::kGone ? std::move(other.claim) : other.claim;
    }
  }
  if (context.claim == nullptr) context.claim = GpuClaim::Take(parts_.api, context.gpu, deadline);
  return context.claim != nullptr;
}

void Contexts::TryCounters(Hold& hold, Context& context) {
  if (parts_.counters_forbidden) return;
  const Facts::SetupStart setup = Facts::BeginSetup();
  const Deadline deadline = After(kStartWait);
  if (!hold.TakeExclusive(deadline)) return;
  if (context.state == State::kNew && !std::exchange(context.tried, true) &&
      WaitForIdle(context, deadline) == Idleness::kIdle && Claim(context, After(kClaimWait))) {
    const OwnCalls own(parts_.api, context.handle);
    if (const absl::Status status = CheckCountersAreFree(parts_.api, context.handle);
        !status.ok()) {
      Fail(context, status);
    }
    parts_.on_enabled();
    context.claim.reset();  // The process may never launch a kernel here.
  }
  hold.ReleaseExclusive();
  parts_.facts.AddSetupTime(setup, "starting warpline");
}

void Contexts::StartIdle(Context& context) {
  if (context.state != State::kStopped) return;
  const OwnCalls own(parts_.api, context.handle);
  if (const absl::Status status = context.sampler->Start(); !status.ok()) {
    return Fail(context, status);
  }
  context.state = State::kSampling;
}

void Contexts::StartExclusively(Context& context, Deadline deadline) {
  if (context.state == State::kUnwanted) Drain(context);
  if (context.state == State::kUnwanted) context.state = State::kSampling;
  if (context.state != State::kStopped && context.state != State::kOverflowed) return;
  if (WaitForIdle(context, deadline) != Idleness::kIdle) return;
  if (context.state == State::kOverflowed) {
    constexpr uint32_t kLongest = 31;
    const OwnCalls own(parts_.api, context.handle);
    context.sampler->Stop().IgnoreError();
    if (const absl::Status status = Disable(context); !status.ok()) {
      return Fail(context, status);
    }
    context.sampler.reset();
    context.period = std::clamp(context.period + 2, context.default_period, kLongest);
    context.state = State::kNew;
    EnableExclusively(context);
  }
  StartIdle(context);
}

void Contexts::Start(Hold& hold, Context& context) {
  Enable(hold, context);
  const State state = context.state;
  if (state != State::kStopped && state != State::kUnwanted && state != State::kOverflowed) return;
  const bool waits = MayTry(context);
  if (!waits && NowNs() < context.next_glance_ns) return;
  const Facts::SetupStart setup = Facts::BeginSetup();
  const Deadline deadline = waits ? After(kStartWait) : After(kGlance);
  const bool exclusive = hold.TakeExclusive(deadline);
  if (exclusive) StartExclusively(context, deadline);
  const bool missed = context.state == state;
  if (missed && waits) BackOff(context, setup.ns);
  if (missed && !waits) context.next_glance_ns = NowNs() + 100 * (NowNs() - setup.ns);
  if (exclusive) hold.ReleaseExclusive();
  if (missed) {
    parts_.facts.AddProblem(Error(
        "sampling_delayed",
        "Some launches were not sampled: sampling can begin only on an idle GPU with no stream "
        "capture open. Begin profiling before the program starts a kernel that keeps running."));
  }
  parts_.facts.AddSetupTime(setup, "starting sampling");
}

void Contexts::StopIdle(Context& context) {
  if (context.state != State::kSampling && context.state != State::kUnwanted) {
    Drain(context);
    return;
  }
  const OwnCalls own(parts_.api, context.handle);
  const absl::Status status = context.sampler->Stop();
  Drain(context);
  if (!status.ok()) {
    parts_.facts.AddLoss(recording::loss::kTail);
    Fail(context, status);
  } else if (context.state != State::kOverflowed) {
    context.state = State::kStopped;
  }
}

bool Contexts::Settle(Context& context, Deadline deadline) {
  if (context.state == State::kGone) return true;
  // Where nothing was profiled there is nothing to wait for.
  const bool profiled = context.state != State::kNew && context.state != State::kStopped;
  const bool idle = !profiled || WaitForIdle(context, deadline) == Idleness::kIdle;
  if (idle) {
    StopIdle(context);
  } else {
    Drain(context);
  }
  return idle;
}

uint64_t Contexts::Drain(Context& context) {
  const State state = context.state;
  if (state == State::kGone) return 0;
  const OwnCalls own(parts_.api, context.handle);
  context.timer.Harvest(parts_.kernels);
  if (state != State::kSampling && state != State::kUnwanted) return 0;
  SampleBatch batch = context.sampler->Read();
  State expected = state;
  if (batch.overflowed) context.state.compare_exchange_strong(expected, State::kOverflowed);
  if (state == State::kUnwanted) return 0;

  uint64_t total = 0;
  for (const auto& [key, function] : batch.functions) total += function.total;
  std::erase_if(batch.functions,
                [&](const auto& entry) { return parts_.kernels.IsUnwanted(entry.first.name); });
  parts_.facts.AddSamples(context.gpu, context.period, std::move(batch));
  return total;
}

void Contexts::Release(Context& context) {
  if (context.state == State::kGone) return;
  const OwnCalls own(parts_.api, context.handle);
  if (context.state == State::kOverflowed) context.sampler->Stop().IgnoreError();
  if (context.sampler != nullptr) Disable(context).IgnoreError();
  context.timer.Release();
  context.idle.Release();
  context.claim.reset();
  context.state = State::kGone;
}

void Contexts::OnDestroyed(Context& context, bool controlled) {
  const State state = context.state.exchange(State::kGone);
  if (state == State::kSampling) parts_.facts.AddLoss(recording::loss::kTail);
  if (controlled) context.claim.reset();
  if (!controlled || state != State::kStopped) return;
  const OwnCalls own(parts_.api);
  Disable(context).IgnoreError();
  context.sampler.reset();
}

}  // namespace warpline::sampling
