#include "sampling/session.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cuda/code_image.h"
#include "cuda/errors.h"
#include "cuda/own_calls.h"
#include "sampling/this_process.h"

namespace warpline::sampling {
namespace {

// How long to wait for the locks and the GPU's queue together, where the program goes on
// afterwards.
constexpr auto kPauseWait = std::chrono::seconds(5);
// How long to wait for control alone, once the gate could not be closed.
constexpr auto kControlWait = std::chrono::seconds(1);

recording::ProcessInfo DescribeProcess(const cuda::Api& api, recording::Collect mode) {
  recording::ProcessInfo info = DescribeThisProcess();
  info.collect = mode;
  info.cupti_version = api.cupti_version;
  info.driver_version = api.driver_version;
  return info;
}

}  // namespace

Session::Session(cuda::Api api, Config config, bool counters_forbidden, Process process)
    : api_(std::move(api)),
      config_(std::move(config)),
      counters_forbidden_(counters_forbidden),
      phase_(process.phase),
      keep_exit_handler_first_(process.keep_exit_handler_first),
      recorder_(DescribeProcess(api_, ChooseMode(config_, counters_forbidden)), config_.ledger),
      selector_(config_.options),
      registry_(api_, selector_, recorder_),
      subscription_(api_),
      mode_({api_, config_, selector_, locks_, registry_, recorder_, *this}, counters_forbidden) {
  if (config_.for_scraper) registry_.cubins.KeepOnlyWithLines();
}

void Session::ForEachSource(absl::FunctionRef<void(Source&)> step) {
  for (Source* source : sources()) {
    if (phase() != Phase::kAbandoned) step(*source);
  }
}

absl::Status Session::Begin(ThreadLocks& locks) {
  phase_.Move<Phase::kDetached, Phase::kListening>();
  if (config_.on_demand) selector_.SetPaused(true);
  if (WantsFacts() && !selector_.waits_for_launch()) recorder_.MarkStart();
  // The hardware can count a first launch only if the loading of its module was seen.
  if (mode_.Has(kHardwareCounts)) Prepare(locks);
  BeginUnlessWaiting(locks);
  if (phase() == Phase::kListening) return absl::OkStatus();
  if (!config_.inside_driver_init) return BeginInCurrentContext(locks);
  registry_.cubins.NoteNoneLoaded();
  return absl::OkStatus();
}

// Other contexts begin at their first launch, since sampling keeps other processes off a GPU.
absl::Status Session::BeginInCurrentContext(ThreadLocks& locks) {
  Context* const context = registry_.contexts.Get(cuda::LiveCurrentContext(api_));
  if (context == nullptr) return absl::OkStatus();
  PcSamples& samples = mode_.samples();
  samples.Enable(locks, *context);
  if (WantsFacts() && !selector_.waits_for_launch()) CollectIn(locks, *context);
  if (context->sampling() != Sampling::kFailed) return absl::OkStatus();

  const auto control = locks.TryControl(After(kPauseWait));
  const absl::Status failure = control ? samples.FailureOf(*control, *context) : absl::OkStatus();
  // Kernels can be timed and emulated without samples, as long as CUPTI stays.
  const bool goes_on = IsLive() && !mode_.Has(kHardwareCounts) &&
                       (counters_forbidden_ || cuda::ToProblem(failure).code == "counters_busy");
  return goes_on ? absl::OkStatus() : failure;
}

void Session::InEach(std::span<const CUcontext> handles, absl::FunctionRef<void(Context&)> step) {
  for (CUcontext handle : handles) {
    const cuda::OwnCalls own(api_, handle);  // Prepare goes by the current context.
    if (Context* context = IsLive() ? registry_.contexts.Get(handle) : nullptr) step(*context);
  }
}

void Session::EnableIn(ThreadLocks& locks, std::span<const CUcontext> contexts) {
  InEach(contexts, [&](Context& context) {
    Prepare(locks);
    if (IsPrepared()) mode_.samples().Enable(locks, context);
  });
}

void Session::StartIn(ThreadLocks& locks, std::span<const CUcontext> contexts) {
  if (!config_.options.manual_start) Resume(locks);
  if (!WantsFacts() || selector_.waits_for_launch()) return;
  InEach(contexts, [&](Context& context) { CollectIn(locks, context); });
}

void Session::Prepare(ThreadLocks& locks) {
  if (phase() != Phase::kListening) return;
  // If CUPTI detaches while it traces, the program can hang. So let it do that now.
  if (Context* context =
          traces() ? registry_.contexts.Get(cuda::LiveCurrentContext(api_)) : nullptr) {
    mode_.samples().TryCounters(locks, *context);
  }
  const auto control = locks.TryControl(After(kPauseWait));
  if (!control || phase() != Phase::kListening) return;
  const Recorder::SetupStart setup = Recorder::BeginSetup();
  const cuda::OwnCalls own(api_);
  ForEachSource([&](Source& source) { source.Prepare(*control); });
  if (const absl::Status status = subscription_.WatchModules(); !status.ok()) {
    recorder_.AddProblem(status);
  }
  phase_.Move<Phase::kListening, Phase::kPrepared>();
  recorder_.AddSetupTime(setup, "starting warpline");
}

void Session::BeginCollecting(ThreadLocks& locks) {
  Prepare(locks);
  if (phase() != Phase::kPrepared) return;
  const auto control = locks.TryControl(After(kPauseWait));
  if (!control || phase() != Phase::kPrepared || !WantsFacts()) return;
  ForEachSource([&](Source& source) { source.Start(*control); });
  phase_.Move<Phase::kPrepared, Phase::kCollecting>();
}

void Session::BeginUnlessWaiting(ThreadLocks& locks) {
  if (!WantsFacts() || selector_.waits_for_launch()) return;
  // Before a trace begins, Prepare must try the counters, which takes a context.
  const bool awaits_context =
      traces() && phase() == Phase::kListening &&
      (config_.inside_driver_init ? registry_.contexts.All().empty()
                                  : cuda::LiveCurrentContext(api_) == nullptr);
  if (!awaits_context) BeginCollecting(locks);
}

void Session::NoteCallInContext(ThreadLocks& locks) {
  // The runtime makes its context current before it creates it.
  if (traces() && phase() != Phase::kCollecting && WantsFacts() && !selector_.waits_for_launch() &&
      cuda::LiveCurrentContext(api_) != nullptr) {
    BeginCollecting(locks);
  }
}

void Session::CollectIn(ThreadLocks& locks, Context& context) {
  const bool collecting = phase() == Phase::kCollecting;
  if (!collecting && selector_.waits_for_launch()) recorder_.MarkStart();
  Prepare(locks);
  if (IsPrepared() && context.sampling() != Sampling::kRunning)
    mode_.samples().StartIn(locks, context);
  // This follows the start of sampling, which has waited out the work that was not wanted.
  if (!collecting) BeginCollecting(locks);
}

bool Session::Admit(ThreadLocks& locks, Submission& submission, uint64_t matching_kernels) {
  Context& context = *submission.context;
  const Selector::Admission admission =
      matching_kernels > 0 ? selector_.Admit(matching_kernels) : Selector::Admission::kNo;
  if (admission != Selector::Admission::kNo) {
    CollectIn(locks, context);
  } else if (IsPrepared()) {
    // Another thread may be watching launched modules. A kernel that is launched meanwhile, where
    // sampling is not enabled, is never attributed.
    mode_.samples().Enable(locks, context);
  }
  if (!context.may_have_work.load(std::memory_order_relaxed)) context.may_have_work = true;
  submission.wanted = admission != Selector::Admission::kNo && IsLive();
  submission.passed_over = matching_kernels > 0 && !submission.wanted;
  submission.traced = false;
  return admission == Selector::Admission::kLast;
}

void Session::BeforeImage(ThreadLocks& locks, const void* image) {
  PcSamples& samples = mode_.samples();
  if (IsLive() && !samples.expects_callees() && cuda::ImageHasCallees(image))
    samples.ExpectCallees(locks);
}

// CUPTI does not learn of the kernels in a conditional node's body as they are launched, just as it
// does not learn of separately compiled functions.
void Session::BeforeConditionalGraph(ThreadLocks& locks, CUcontext handle) {
  if (IsLive() && !mode_.samples().expects_callees()) mode_.samples().ExpectCallees(locks);
  BeforeLoadingCode(locks, handle);
}

// Separately compiled functions are named only if their module is loaded after sampling is enabled.
// So where the first launch would start sampling anyway, the call that loads its code does.
void Session::BeforeLoadingCode(ThreadLocks& locks, CUcontext handle) {
  if (!mode_.samples().expects_callees() || !WantsFacts() || selector_.waits_for_launch()) return;
  Context* const context = registry_.contexts.Get(handle);
  if (context == nullptr || context->may_have_work) return;
  CollectIn(locks, *context);
  context->may_have_work = true;
}

void Session::AfterContextCreation(ThreadLocks& locks, Context& context) {
  // A caller of the API has chosen when to start, so it waits for a launch unless that is too late.
  const bool early = config_.inside_driver_init || mode_.samples().expects_callees();
  if (!early || mode_.Has(kHardwareCounts) || !WantsFacts() || selector_.waits_for_launch()) return;
  {
    const cuda::OwnCalls own(api_, context.handle);  // Prepare goes by the current context.
    BeginCollecting(locks);
  }
  if (IsPrepared()) mode_.samples().StartAhead(locks, context);
}

void Session::OnContextDestroyed(const Control* control, CUcontext handle) {
  if (Context* context = registry_.contexts.Find(handle)) {
    // Once collection has ended the process may be exiting, and CUPTI may be gone.
    mode_.samples().Forget(IsLive() ? control : nullptr, *context);
  }
  for (Source* source : sources()) source->OnContextDestroyed(handle);
  registry_.kernels.ForgetHandlesIn(handle);
}

void Session::Resume(ThreadLocks& locks) {
  if (!selector_.paused() || !IsLive()) return;
  if (!selector_.waits_for_launch()) recorder_.MarkStart();
  selector_.SetPaused(false);
  BeginUnlessWaiting(locks);
}

void Session::StopSources(ThreadLocks& locks, Duration patience) {
  ForEachSource([](Source& source) { source.BeforeStop(); });
  const Deadline deadline = After(patience);
  const auto stop = [&](const Control& control, const Exclusive* exclusive) {
    ForEachSource([&](Source& source) { source.Stop(control, exclusive, deadline); });
    phase_.Move<Phase::kCollecting, Phase::kPrepared>();
  };
  if (const auto exclusive = locks.TryExclusive(deadline)) return stop(*exclusive, &*exclusive);
  // A thread that is blocked inside a call keeps the gate open, but samples can still be read.
  if (const auto control = locks.TryControl(After(kControlWait))) return stop(*control, nullptr);
  recorder_.AddLoss(recording::loss::kTail);
  phase_.Move<Phase::kCollecting, Phase::kPrepared>();
}

void Session::Pause(ThreadLocks& locks) {
  if (!IsLive()) return;
  selector_.SetPaused(true);
  StopSources(locks, kPauseWait);
  recorder_.MarkPause();
}

void Session::End(ThreadLocks& locks, Duration patience) {
  const std::unique_lock ending(ending_, After(kPauseWait + 2 * kControlWait));
  if (!ending || !IsLive()) return;
  if (const auto control = locks.TryControl(After(patience))) CheckCupti(*control);
  if (!phase_.MoveTo(Phase::kEnding)) return;
  StopSources(locks, patience);
  MarkEnd();
  ForEachSource([](Source& source) { source.AfterEnd(); });
  phase_.Move<Phase::kEnding, Phase::kEnded>();
}

// The first publication that sees the end is the last, and it may already have looked at the
// graphs.
void Session::MarkEnd() {
  registry_.graphs.PassOnLaunches();
  recorder_.MarkEnd();
}

void Session::EndAbruptly() {
  if (phase_.MoveTo(Phase::kEnding)) phase_.Move<Phase::kEnding, Phase::kEnded>();
}

bool Session::StopThreads(Deadline deadline) {
  return std::ranges::all_of(sources(),
                             [&](Source* source) { return source->StopThreads(deadline); });
}

bool Session::ReleaseContext(const Exclusive& exclusive, Context& context, Deadline deadline) {
  // A context that has had a fatal error never falls idle, so there is no waiting for it.
  const bool stopped = mode_.samples().StopIn(exclusive, context, deadline) &&
                       context.sampling() != Sampling::kCounting;
  if (!stopped &&
      registry_.contexts.WaitForIdle(exclusive, context, deadline) != cuda::Idleness::kFailed) {
    return false;
  }
  if (context.gone()) return true;
  ForEachSource([&](Source& source) { source.ReleaseContext(exclusive, context, deadline); });
  const cuda::OwnCalls own(api_, context.handle);
  context.idle.Get(exclusive).Release();
  context.MarkGone();
  return true;
}

bool Session::Release(ThreadLocks& locks, Duration patience) {
  if (phase() != Phase::kEnded) return phase() != Phase::kEnding;
  // Once callbacks are muted, a call that was under way never leaves the gate.
  if (released_ || (registry_.contexts.All().empty() && !traces())) return true;
  const Deadline deadline = After(patience);
  const auto exclusive = locks.TryExclusive(deadline);
  if (!exclusive) return false;
  // The device may have been too busy for this when collection ended.
  ForEachSource([&](Source& source) { source.Stop(*exclusive, &*exclusive, deadline); });
  bool released = true;
  for (Context* context : registry_.contexts.All()) {
    released &= ReleaseContext(*exclusive, *context, deadline);
  }
  if (released) ForEachSource([&](Source& source) { source.Release(*exclusive); });
  return released_ = released;
}

void Session::Drain(ThreadLocks& locks, Deadline deadline) {
  if (IsLive()) mode_.samples().GiveWayIfWanted(locks, deadline);
  const auto control = locks.TryControl(deadline);
  if (!control || !IsLive()) return;
  CheckCupti(*control);
  ForEachSource([&](Source& source) { source.Drain(*control); });
}

void Session::Flush(ThreadLocks& locks, absl::FunctionRef<bool(const Context&)> chosen) {
  if (!IsLive()) return;
  const Deadline deadline = After(kPauseWait);
  const auto exclusive = locks.TryExclusive(deadline);
  if (!exclusive || phase() == Phase::kEnded) return;
  for (Context* context : registry_.contexts.All()) {
    if (chosen(*context)) mode_.samples().StopIn(*exclusive, *context, deadline);
  }
  ForEachSource([&](Source& source) { source.Drain(*exclusive); });
}

recording::Recording Session::TakeFacts(Publication::Occasion occasion) {
  registry_.graphs.PassOnLaunches();
  recording::Recording facts = recorder_.Take();
  recording::Process& process = facts.processes.begin()->second;
  const std::vector<const Kernel*> launched = registry_.kernels.Take(process);
  registry_.sites.Take(facts);
  registry_.cubins.AddMissingCubins(facts);
  Publication publication{process.info.complete ? Publication::Occasion::kLast : occasion, facts,
                          launched};
  for (Source* source : sources()) source->Publish(publication);
  return facts;
}

void Session::ReportCuptiError(const Control& control, const absl::Status& error) {
  recorder_.AddProblem(error);
  KeepExitHandlerFirst();
  AbandonIfDetached(control);
}

// Sampling that is enabled but stopped takes the counters in some call of the program's, so CUPTI
// can have detached without an error that we saw.
void Session::CheckCupti(const Control& control) {
  const auto is_stopped = [](const Context* each) {
    return each->sampling() == Sampling::kStopped;
  };
  if (subscription_.fatal_error() || std::ranges::any_of(registry_.contexts.All(), is_stopped)) {
    AbandonIfDetached(control);
  }
}

void Session::AbandonIfDetached(const Control& control) {
  const cuda::OwnCalls own(api_);
  if (subscription_.IsAlive() || !phase_.MoveTo(Phase::kAbandoned)) return;
  mode_.samples().Abandon(control);
  const std::optional<CUptiResult> error = subscription_.fatal_error();
  recorder_.AddProblem(cuda::Error(recording::kCuptiDetached,
                                   absl::StrCat("CUPTI left the process after ",
                                                error ? absl::StrCat("its fatal error ", *error)
                                                      : "an error, such as busy counters",
                                                ", so nothing later was recorded.")));
  MarkEnd();
}

}  // namespace warpline::sampling
