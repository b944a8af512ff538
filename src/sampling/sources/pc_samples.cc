#include "sampling/sources/pc_samples.h"

#include <algorithm>
#include <utility>

#include "cuda/errors.h"
#include "cuda/own_calls.h"

namespace warpline::sampling {
namespace {

// How long a launch waits for the gate and an idle device together, before sampling starts. A
// kernel that is running may be waiting for that very launch, so this is kept below the usual
// watchdogs of such kernels.
constexpr auto kStartWait = std::chrono::seconds(1);

// Once that wait has failed, later launches only glance at whether the device has fallen idle.
constexpr auto kGlance = std::chrono::milliseconds(1);

// How long to wait for another process that is only trying the counters, or has yet to launch a
// kernel and so gives way at its next drain.
constexpr auto kClaimWait = std::chrono::milliseconds(750);

// The time at which `times` as long as has passed since `begin_ns` will have passed again.
uint64_t AfterPauseOf(uint64_t times, uint64_t begin_ns) {
  const uint64_t now_ns = NowNs();
  return now_ns + times * (now_ns - begin_ns);
}

bool TakesSamples(Sampling state) {
  return state == Sampling::kRunning || state == Sampling::kDiscarding;
}

}  // namespace

PcSamples::PcSamples(const SourceEnvironment& environment, bool counters_forbidden)
    : environment_(environment),
      api_(environment.api),
      contexts_(environment.registry.contexts),
      recorder_(environment.recorder),
      counters_forbidden_(counters_forbidden),
      slot_(contexts_.AddSlot<InContext>()),
      // CUPTI 12 names the kernels that run only in a graph no more than it does such functions.
      expects_callees_(api_.cupti_version < cuda::kCuptiOfCuda13),
      clock_(api_) {}

void PcSamples::Fail(const Control& control, Context& context, const absl::Status& error) {
  SamplerOf(control, context).failure = error;
  context.MarkFailed(control);
  environment_.supervisor.ReportCuptiError(control, error);
}

absl::Status PcSamples::FailureOf(const Control& control, const Context& context) const {
  return SamplerOf(control, context).failure;
}

std::shared_ptr<cuda::GpuClaim> PcSamples::ClaimOnGpuOf(const Context& context) {
  const MutexLock lock(mutex_);
  const auto on_same_gpu = std::find_if(claims_.begin(), claims_.end(), [&](const auto& entry) {
    return entry.first->gpu == context.gpu;
  });
  return on_same_gpu != claims_.end() ? on_same_gpu->second : nullptr;
}

bool PcSamples::ClaimGpu(const Control& /*control*/, const Context& context, Duration patience) {
  std::shared_ptr<cuda::GpuClaim> claim = ClaimOnGpuOf(context);
  if (environment_.config.on_demand) patience = {};
  if (claim == nullptr) claim = cuda::GpuClaim::Take(api_, context.gpu, After(patience));
  if (claim == nullptr) return false;
  const MutexLock lock(mutex_);
  claims_[&context] = std::move(claim);
  return true;
}

void PcSamples::DropClaim(const Context& context) {
  const MutexLock lock(mutex_);
  claims_.erase(&context);
}

void PcSamples::EnableNow(const Exclusive& exclusive, Context& context) {
  if (context.sampling() != Sampling::kDisabled) return;
  const cuda::OwnCalls own(api_, context.handle);
  if (counters_forbidden_) {
    return Fail(exclusive, context, cuda::Explain(api_, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, ""));
  }
  if (!MakeRoomFor(exclusive, context)) return;
  if (!ClaimGpu(exclusive, context, kClaimWait)) {
    return Fail(exclusive, context, cuda::Explain(api_, CUPTI_ERROR_HARDWARE_BUSY, ""));
  }
  Sampler& sampler = SamplerOf(exclusive, context);
  const Config& config = environment_.config;
  if (sampler.period == 0 && !config.counts_only) sampler.period = config.options.period;
  if (sampler.period == 0) sampler.period = context.default_period;
  auto enabled = cuda::PcSampler::Enable(api_, context.handle, sampler.period);
  environment_.supervisor.KeepExitHandlerFirst();
  if (!enabled.ok()) {
    DropClaim(context);
    return Fail(exclusive, context, enabled.status());
  }
  sampler.cupti = *std::move(enabled);
  context.Move<Sampling::kDisabled, Sampling::kStopped>(exclusive);
  NameCallees(exclusive, context);
}

void PcSamples::Enable(ThreadLocks& locks, Context& context) {
  InContext& mine = slot_.Of(context);
  if (context.sampling() != Sampling::kDisabled || NowNs() < mine.next_wait_ns) return;
  // If sampling itself found the counters busy, CUPTI would leave, and to attach it again can crash
  // the process. A collection that lasts as long as its process need not pay for asking first.
  if (const Config& config = environment_.config; !config.inside_driver_init && !config.counts_only)
    TryCountersWithin(locks, context, 20 * kGlance);
  const Recorder::SetupStart setup = Recorder::BeginSetup();
  if (const auto exclusive = locks.TryExclusive(After(kStartWait))) {
    if (environment_.supervisor.IsLive()) EnableNow(*exclusive, context);
  } else {
    mine.next_wait_ns = AfterPauseOf(10, setup.ns);
    recorder_.AddProblem(cuda::Error(
        "sampling_delayed",
        "Some launches were not sampled, since another thread stayed inside a CUDA call while "
        "sampling was to begin. Kernels of graphs that ran meanwhile may have no samples at all."));
  }
  recorder_.AddSetupTime(setup, "enabling sampling");
}

void PcSamples::StartAhead(ThreadLocks& locks, Context& context) {
  if (counters_forbidden_ || tried_ahead_.exchange(true)) return;
  const Recorder::SetupStart setup = Recorder::BeginSetup();
  if (const auto exclusive = locks.TryExclusive(After(kStartWait));
      exclusive && environment_.supervisor.WantsFacts() &&
      context.sampling() == Sampling::kDisabled && !context.may_have_work &&
      ClaimGpu(*exclusive, context, {})) {
    EnableNow(*exclusive, context);
    StartOnIdleDevice(*exclusive, context);
    if (context.sampling() == Sampling::kRunning) started_ahead_ = &context;
  }
  recorder_.AddSetupTime(setup, "enabling sampling");
}

bool PcSamples::GiveUp(const Exclusive& exclusive, Context& context, Deadline deadline) {
  // Stopping and disabling wait for the device, which would invalidate a capture.
  if (environment_.registry.captures.any() || !StopIn(exclusive, context, deadline) ||
      context.sampling() != Sampling::kStopped) {
    return false;
  }
  const cuda::OwnCalls own(api_, context.handle);
  if (const absl::Status status = Disable(exclusive, context); !status.ok()) {
    Fail(exclusive, context, status);
    return false;
  }
  context.Move<Sampling::kStopped, Sampling::kDisabled>(exclusive);
  DropClaim(context);
  return true;
}

void PcSamples::GiveWayIfWanted(ThreadLocks& locks, Deadline deadline) {
  Context* const context = started_ahead_;
  if (context == nullptr || context->may_have_work) return;
  {
    const MutexLock lock(mutex_);
    const auto claim = claims_.find(context);
    if (claim == claims_.end() || !claim->second->IsWanted()) return;
  }
  const auto exclusive = locks.TryExclusive(deadline);
  if (exclusive && environment_.supervisor.IsLive() && !context->may_have_work) {
    GiveUp(*exclusive, *context, After(kGlance));
  }
}

// CUPTI samples one context of a GPU at a time. Asked for a second, it finds the counters busy and
// detaches.
bool PcSamples::MakeRoomFor(const Exclusive& exclusive, const Context& context) {
  for (Context* other : contexts_.All()) {
    if (other == &context || other->gpu != context.gpu ||
        SamplerOf(exclusive, *other).cupti == nullptr)
      continue;
    // A change of contexts takes 0.1 s, and all such changes take a tenth of the run at most.
    constexpr uint64_t kLeastNsBetweenChanges = 1'000'000'000;
    const bool was_used = other->may_have_work;
    if (NowNs() >= next_change_ns_ && !environment_.config.counts_only &&
        GiveUp(exclusive, *other, After(kGlance))) {
      if (was_used) next_change_ns_ = NowNs() + kLeastNsBetweenChanges;
      continue;
    }
    constexpr uint64_t kRetryNs = 100'000'000;
    slot_.Of(context).next_wait_ns = std::max<uint64_t>(next_change_ns_, NowNs() + kRetryNs);
    recorder_.AddProblem(
        cuda::Error("sampling_delayed",
                    "Some launches were not sampled: the program uses several contexts on one GPU, "
                    "and only one at a time can be sampled."));
    return false;
  }
  return true;
}

// Asking for function records makes CUPTI learn all of a module's functions as it is loaded. If
// sampling is not enabled in the context by then, none of them is ever attributed.
void PcSamples::NameCallees(const Control& control, const Context& context) {
  Sampler& sampler = SamplerOf(control, context);
  if (!expects_callees() || sampler.cupti == nullptr || context.sampling() == Sampling::kFailed ||
      std::exchange(sampler.names_callees, true)) {
    return;
  }
  const cuda::OwnCalls own(api_, context.handle);
  const absl::Status status =
      WARPLINE_CALL(api_, cuptiActivityEnableContext, context.handle, CUPTI_ACTIVITY_KIND_FUNCTION);
  if (!status.ok()) environment_.supervisor.ReportCuptiError(control, status);
}

void PcSamples::ExpectCallees(ThreadLocks& locks) {
  const auto control = locks.TryControl(After(kStartWait));
  if (!control) return;
  expects_callees_ = true;
  for (const Context* context : contexts_.All()) NameCallees(*control, *context);
}

absl::Status PcSamples::Disable(const Control& control, const Context& context) {
  Sampler& sampler = SamplerOf(control, context);
  if (std::exchange(sampler.names_callees, false)) {
    api_.cuptiActivityDisableContext(context.handle, CUPTI_ACTIVITY_KIND_FUNCTION);
  }
  WARPLINE_RETURN_IF_ERROR(sampler.cupti->Disable());
  sampler.cupti.reset();
  return absl::OkStatus();
}

void PcSamples::TryCounters(ThreadLocks& locks, Context& context) {
  TryCountersWithin(locks, context, kStartWait);
}

void PcSamples::TryCountersWithin(ThreadLocks& locks, Context& context, Duration patience) {
  if (counters_forbidden_ || ClaimOnGpuOf(context) != nullptr) return;
  const Recorder::SetupStart setup = Recorder::BeginSetup();
  const Deadline deadline = After(patience);
  if (const auto exclusive = locks.TryExclusive(deadline);
      exclusive && environment_.supervisor.IsLive() && context.sampling() == Sampling::kDisabled &&
      !std::exchange(SamplerOf(*exclusive, context).tried_counters, true) &&
      contexts_.WaitForIdle(*exclusive, context, deadline) == cuda::Idleness::kIdle &&
      ClaimGpu(*exclusive, context, kClaimWait)) {
    const cuda::OwnCalls own(api_, context.handle);
    const absl::Status status = cuda::CheckCountersAreFree(api_, context.handle);
    if (!status.ok()) Fail(*exclusive, context, status);
    environment_.supervisor.KeepExitHandlerFirst();
    DropClaim(context);  // The process may never launch a kernel here.
  }
  recorder_.AddSetupTime(setup, "starting warpline");
}

void PcSamples::StartOnIdleDevice(const Exclusive& exclusive, Context& context) {
  if (context.sampling() != Sampling::kStopped || !environment_.supervisor.WantsFacts()) return;
  const cuda::OwnCalls own(api_, context.handle);
  const absl::Status status = SamplerOf(exclusive, context).cupti->Start();
  if (!status.ok()) return Fail(exclusive, context, status);
  context.Move<Sampling::kStopped, Sampling::kRunning>(exclusive);
}

void PcSamples::RecoverFromOverflow(const Exclusive& exclusive, Context& context) {
  constexpr uint32_t kLongestPeriod = 31;
  const cuda::OwnCalls own(api_, context.handle);
  Sampler& sampler = SamplerOf(exclusive, context);
  sampler.cupti->Stop().IgnoreError();
  if (const absl::Status status = Disable(exclusive, context); !status.ok()) {
    return Fail(exclusive, context, status);
  }
  sampler.period = std::clamp(sampler.period + 2, context.default_period, kLongestPeriod);
  context.Move<Sampling::kOverflowed, Sampling::kDisabled>(exclusive);
  EnableNow(exclusive, context);
}

void PcSamples::StartWhenIdle(const Exclusive& exclusive, Context& context, Deadline deadline) {
  EnableNow(exclusive, context);  // The context may have given way while this thread waited.
  if (context.sampling() == Sampling::kDiscarding) {
    ReadSamples(exclusive, context);  // Those of the pause are thrown away.
    context.Move<Sampling::kDiscarding, Sampling::kRunning>(exclusive);
  }
  const Sampling state = context.sampling();
  if ((state != Sampling::kStopped && state != Sampling::kOverflowed) ||
      contexts_.WaitForIdle(exclusive, context, deadline) != cuda::Idleness::kIdle) {
    return;
  }
  if (state == Sampling::kOverflowed) RecoverFromOverflow(exclusive, context);
  StartOnIdleDevice(exclusive, context);
}

void PcSamples::StartIn(ThreadLocks& locks, Context& context) {
  Enable(locks, context);
  const Sampling before = context.sampling();
  if (before != Sampling::kStopped && before != Sampling::kDiscarding &&
      before != Sampling::kOverflowed) {
    return;
  }
  InContext& mine = slot_.Of(context);
  const bool waits = NowNs() >= mine.next_wait_ns;
  if (!waits && NowNs() < mine.next_glance_ns) return;

  const Recorder::SetupStart setup = Recorder::BeginSetup();
  const Deadline deadline = waits ? After(kStartWait) : After(kGlance);
  {
    const auto exclusive = locks.TryExclusive(deadline);
    // Another thread may have paused or ended collection while this one waited.
    if (exclusive && environment_.supervisor.WantsFacts())
      StartWhenIdle(*exclusive, context, deadline);
    if (context.sampling() == before && environment_.supervisor.WantsFacts()) {
      (waits ? mine.next_wait_ns : mine.next_glance_ns) = AfterPauseOf(waits ? 10 : 100, setup.ns);
      recorder_.AddProblem(cuda::Error(
          "sampling_delayed",
          "Some launches were not sampled: sampling can begin only on an idle GPU with no stream "
          "capture open. Begin profiling before the program starts a kernel that keeps running."));
    }
  }
  recorder_.AddSetupTime(setup, "starting sampling");
}

void PcSamples::StopOnIdleDevice(const Exclusive& exclusive, Context& context) {
  if (!TakesSamples(context.sampling())) return;
  if (context.sampling() == Sampling::kRunning && context.may_have_work &&
      !environment_.config.counts_only) {
    cuda::PcSampler::AwaitDecoding();
  }
  const cuda::OwnCalls own(api_, context.handle);
  const absl::Status status = SamplerOf(exclusive, context).cupti->Stop();
  ReadSamples(exclusive, context);
  if (!status.ok()) {
    recorder_.AddLoss(recording::loss::kTail);
    return Fail(exclusive, context, status);
  }
  // Neither happens if that last read found an overflow.
  context.Move<Sampling::kRunning, Sampling::kStopped>(exclusive);
  context.Move<Sampling::kDiscarding, Sampling::kStopped>(exclusive);
}

bool PcSamples::StopIn(const Exclusive& exclusive, Context& context, Deadline deadline) {
  const Sampling state = context.sampling();
  // Where nothing was profiled there is nothing to wait for. After a failure, other sources still
  // await the GPU's work.
  if (state == Sampling::kDisabled || state == Sampling::kStopped || state == Sampling::kGone) {
    return true;
  }
  if (contexts_.WaitForIdle(exclusive, context, deadline) != cuda::Idleness::kIdle) return false;
  StopOnIdleDevice(exclusive, context);
  return true;
}

void PcSamples::Stop(const Control& control, const Exclusive* exclusive, Deadline deadline) {
  for (Context* context : contexts_.All()) {
    if (exclusive != nullptr && StopIn(*exclusive, *context, deadline)) continue;
    ReadSamples(control, *context);
    if (context->MarkDiscarding(control)) recorder_.AddLoss(recording::loss::kTail);
  }
}

uint64_t PcSamples::ReadSamples(const Control& control, Context& context) {
  const Sampling state = context.sampling();
  if (!TakesSamples(state)) return 0;
  const cuda::OwnCalls own(api_, context.handle);
  const Sampler& sampler = SamplerOf(control, context);
  cuda::SampleBatch batch = sampler.cupti->Read();
  if (batch.overflowed) context.MarkOverflowed(control);
  if (state == Sampling::kDiscarding) return 0;

  uint64_t total = 0;
  for (const auto& [key, function] : batch.functions) total += function.total;
  std::erase_if(batch.functions, [&](const auto& entry) {
    // Where the hardware counts, sampling runs only because counting needs it to.
    if (environment_.config.counts_only) return true;
    // A function that was not seen launched is a kernel of an older graph, unless it can be a
    // callee.
    KernelTable& kernels = environment_.registry.kernels;
    return expects_callees() ? kernels.IsUnwanted(entry.first.name)
                             : !kernels.NameOf(entry.first.name).matches;
  });
  recorder_.AddSamples(context.gpu, sampler.period, std::move(batch));
  return total << sampler.period;
}

void PcSamples::Drain(const Control& control) {
  // This is a tenth of a second of one SM. The clock falls under load, so it is read only then.
  constexpr uint64_t kBusyCycles = 200'000'000;
  std::set<uint32_t> busy;
  for (Context* context : contexts_.All()) {
    if (ReadSamples(control, *context) > kBusyCycles) busy.insert(context->gpu);
  }
  const MutexLock lock(mutex_);
  busy_gpus_ = std::move(busy);
}

void PcSamples::ReadClocks() {
  MutexLock lock(mutex_);
  const std::set<uint32_t> busy = std::exchange(busy_gpus_, {});
  lock.Unlock();
  for (const uint32_t gpu : busy) {
    if (const auto khz = clock_.ReadKhz(static_cast<CUdevice>(gpu)))
      recorder_.AddClockReading(gpu, *khz);
  }
}

void PcSamples::ReleaseContext(const Exclusive& exclusive, Context& context,
                               Deadline /*deadline*/) {
  const cuda::OwnCalls own(api_, context.handle);
  const Sampler& sampler = SamplerOf(exclusive, context);
  if (context.sampling() == Sampling::kOverflowed) sampler.cupti->Stop().IgnoreError();
  if (sampler.cupti != nullptr) Disable(exclusive, context).IgnoreError();
  DropClaim(context);
}

void PcSamples::Abandon(const Control& control) {
  for (Context* context : contexts_.All()) {
    DropClaim(*context);
    if (context->MarkFailed(control) == Sampling::kRunning)
      recorder_.AddLoss(recording::loss::kTail);
  }
}

void PcSamples::Forget(const Control* control, Context& context) {
  const std::optional<Sampling> before = context.MarkGone();
  if (Context* ahead = &context; started_ahead_.compare_exchange_strong(ahead, nullptr)) {
    tried_ahead_ = false;  // The context that follows a reset is a first one again.
  }
  if (before == Sampling::kRunning) recorder_.AddLoss(recording::loss::kTail);
  DropClaim(context);
  if (control == nullptr || before != Sampling::kStopped) return;
  const cuda::OwnCalls own(api_);
  Disable(*control, context).IgnoreError();
}

void PcSamples::BeforeCall(ProgramCall& call) {
  if (call.type.kind == cuda::CallKind::kModuleUnload) {
    // The next module may take the same addresses.
    if (const Control* control = call.locks.control();
        control != nullptr && environment_.supervisor.IsLive()) {
      Drain(*control);
    }
  } else if (call.type.may_create_context() && environment_.config.inside_driver_init &&
             environment_.supervisor.WantsFacts() && !environment_.selector.waits_for_launch() &&
             !early_load_begun_.exchange(true)) {
    // CUPTI's slowest library can load beside the creation of the first context. It fills 113 MB
    // and is never unloaded, so that is done only where any launch would load it, and where
    // collection lasts as long as the process.
    early_load_.Begin(cuda::SamplingLibraryOf(api_));
    call_that_loads_early_ = &call;
  }
}

void PcSamples::AfterCall(ProgramCall& call) {
  if (call_that_loads_early_.load(std::memory_order_relaxed) != &call) return;
  call_that_loads_early_ = nullptr;
  const Recorder::SetupStart setup = Recorder::BeginSetup();
  constexpr auto kLoadWait = std::chrono::milliseconds(500);  // Loading takes about 70 ms.
  early_load_.End(After(kLoadWait));
  environment_.supervisor.KeepExitHandlerFirst();
  recorder_.AddSetupTime(setup, "starting warpline");
}

}  // namespace warpline::sampling
