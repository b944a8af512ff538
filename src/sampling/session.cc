#include "sampling/session.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "sampling/errors.h"
#include "sampling/launcher_protocol.h"
#include "sampling/own_calls.h"

namespace warpline::sampling {
namespace {

// For the gate and the GPU's queue together, when collection pauses and the program goes on.
constexpr auto kPauseWait = std::chrono::seconds(5);

recording::Collect ModeOf(const Collector::Config& config) {
  if (config.counts_only) return recording::Collect::kCounts;
  switch (config.options.collect) {
    case Collect::kTimeline:
      return recording::Collect::kTimeline;
    case Collect::kSamples:
      return recording::Collect::kSamples;
    case Collect::kLines:
      break;
  }
  return recording::Collect::kLines;
}

bool Emulates(const Collector::Config& config) {
  return !config.counts_only && config.options.collect != Collect::kSamples &&
         config.options.count != Count::kNone;
}

// Without samples, events cannot time short kernels or a graph's nodes. The trace can, and needs no
// permission.
Collector::Config TraceIf(bool counters_forbidden, Collector::Config config) {
  if (counters_forbidden && config.options.collect == Collect::kLines) {
    config.options.collect = Collect::kTimeline;
  }
  return config;
}

recording::ProcessInfo DescribeProcess(const CudaApi& api, const Collector::Config& config) {
  recording::ProcessInfo info = DescribeThisProcess();
  info.collect = ModeOf(config);
  info.cupti_version = api.cupti_version;
  info.driver_version = api.driver_version;
  return info;
}

}  // namespace

recording::ProcessInfo DescribeThisProcess() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const uint64_t now_ns = NowNs();
  return {.program = program_invocation_short_name,
          .host = host.data(),
          .pid = static_cast<uint32_t>(getpid()),
          .rank = RankFromEnvironment(),
          .start_ns = now_ns,
          .end_ns = now_ns};
}

Session::Session(CudaApi cuda, Collector::Config config_in, bool forbidden,
                 std::function<void()> on_enabled)
    : api(std::move(cuda)),
      counters_forbidden(forbidden),
      config(TraceIf(forbidden, std::move(config_in))),
      facts(DescribeProcess(api, config)),
      selector(config.options),
      kernels(selector),
      cubins(api, facts, Emulates(config)),
      captures(api),
      contexts({api, captures, kernels, facts, config.counts_only ? 0 : config.options.period,
                forbidden, on_enabled,
                [this](const Context& context) {
                  if (owned_tracer_) owned_tracer_->NoteContext(context.handle, context.gpu);
                },
                [this](bool begins) {
                  if (owned_tracer_) owned_tracer_->NoteOwnCalls(begins);
                },
                [this] { AbandonIfDetached(); }}),
      memory({api, captures, locks, facts, [this] { return subscription.Survives(); },
              [this](bool begins) {
                if (owned_tracer_) owned_tracer_->NoteOwnCalls(begins);
              }}),
      emulated({api, config.options, captures, contexts, cubins, facts, memory,
                [this](uint32_t stream) {
                  if (owned_tracer_) owned_tracer_->NoteOwnStream(stream);
                }}),
      hardware({api, captures, contexts, kernels, cubins, facts, config.options,
                config.counted_shapes,
                [this](bool open) {
                  if (config.on_window) config.on_window(open);
                }}),
      graphs(api, kernels, facts, Emulates(config) ? &emulated : nullptr),
      subscription(api),
      on_enabled_(std::move(on_enabled)),
      emulates_(Emulates(config)),
      times_(ModeOf(config) == recording::Collect::kLines) {
  if (ModeOf(config) == recording::Collect::kTimeline) {
    owned_tracer_ = std::make_unique<Tracer>(api, kernels, facts);
  }
}

void Session::Arm(Hold& hold) {
  if (armed()) return;
  // If CUPTI detaches while it traces, the program can hang. So let it do that now.
  if (Context* context = owned_tracer_ ? contexts.Get(LiveCurrentContext(api)) : nullptr) {
    contexts.TryCounters(hold, *context);
  }
  if (!hold.TakeControl(After(kPauseWait))) return;
  if (!armed() && !ended()) {
    const Facts::SetupStart setup = Facts::BeginSetup();
    const OwnCalls own(api);
    if (owned_tracer_) {
      if (const absl::Status status = owned_tracer_->Enable(); status.ok()) {
        tracer = owned_tracer_.get();
      } else {
        owned_tracer_->Disable();
        facts.AddProblem(status);
      }
      on_enabled_();
    }
    if (const absl::Status status = subscription.WatchModules(); !status.ok()) {
      facts.AddProblem(status);
    }
    armed_ = true;
    facts.AddSetupTime(setup, "starting warpline");
  }
  hold.ReleaseControl();
}

// The library fills 113 MB, so this is for where any launch would load it. It is never unloaded, so
// collection must last as long as the process.
bool Session::BeginEarlyLoad() {
  if (!config.inside_driver_init || ended() || selector.paused() || selector.waits_for_launch() ||
      early_load_begun_.exchange(true)) {
    return false;
  }
  early_load_.Begin(std::filesystem::path(api.cupti_path).replace_filename("libnvperf_host.so"));
  return true;
}

void Session::EndEarlyLoad() {
  const Facts::SetupStart setup = Facts::BeginSetup();
  constexpr auto kLoadWait = std::chrono::milliseconds(500);  // It takes about 70.
  early_load_.End(After(kLoadWait));
  on_enabled_();  // The library has handlers for exit.
  facts.AddSetupTime(setup, "starting warpline");
}

void Session::Activate(Hold& hold, Context& context) {
  const bool first = !active_.load(std::memory_order_relaxed);
  if (first) {
    if (selector.waits_for_launch()) facts.MarkStart();
    Arm(hold);
  }
  if (armed() && context.state != Context::State::kSampling) contexts.Start(hold, context);
  // After the start, which has waited out the work that was not wanted.
  if (first && armed()) {
    if (Tracer* trace = tracer) trace->Resume();
    active_ = true;
  }
}

void Session::Resume(Hold& hold) {
  if (ended()) return;
  if (!selector.waits_for_launch()) {
    if (selector.manual()) facts.MarkStart();
    const bool no_context =
        owned_tracer_ && !armed() &&
        (config.inside_driver_init ? contexts.All().empty() : LiveCurrentContext(api) == nullptr);
    trace_awaits_context_ = owned_tracer_ != nullptr;
    if (!no_context) BeginTrace(hold);
  }
  selector.SetPaused(false);
}

void Session::BeginTrace(Hold& hold) {
  Arm(hold);
  if (!trace_awaits_context() || !hold.TakeControl(After(kPauseWait))) return;
  // Pause clears the flag before it takes control.
  Tracer* const trace = tracer;
  if (trace_awaits_context_.exchange(false) && trace != nullptr) trace->Resume();
  hold.ReleaseControl();
}

void Session::CheckCupti() {
  const std::vector<Context*> all = contexts.All();
  const auto stopped = [](const Context* each) { return each->state == Context::State::kStopped; };
  if (!abandoned() && std::any_of(all.begin(), all.end(), stopped)) AbandonIfDetached();
}

void Session::AbandonIfDetached() {
  const OwnCalls own(api);
  if (subscription.Survives()) return;
  abandoned_ = true;
  ended_ = true;
  tracer = nullptr;
  for (Context* context : contexts.All()) {
    context->claim.reset();
    if (context->state.exchange(Context::State::kFailed) == Context::State::kSampling) {
      facts.AddLoss(recording::loss::kTail);
    }
  }
  facts.AddProblem(Error(recording::kCuptiDetached,
                         "CUPTI left the process after an error, such as busy counters, so nothing "
                         "later was recorded."));
  facts.MarkEnd();
}

void Session::StopEverything(Hold& hold, Duration patience, bool for_good) {
  if (Tracer* trace = tracer) trace->PauseHost();
  const Deadline deadline = After(patience);
  const bool exclusive = hold.TakeExclusive(deadline);
  // A thread that is blocked inside a call keeps the gate open, but samples can be read.
  if (exclusive || hold.TakeControl(After(std::chrono::seconds(1)))) {
    if (exclusive) hardware.CloseOverrun(deadline);
    for (Context* context : contexts.All()) {
      if (exclusive && contexts.Settle(*context, deadline)) continue;
      contexts.Drain(*context);
      auto sampling = Context::State::kSampling;
      if (context->state.compare_exchange_strong(sampling, Context::State::kUnwanted)) {
        facts.AddLoss(recording::loss::kTail);
      }
    }
    if (Tracer* trace = tracer) {
      const OwnCalls own(api);
      trace->PauseHost();  // If it began only meanwhile.
      trace->PauseGpu();
      trace->Flush(for_good);
    }
  } else {
    facts.AddLoss(recording::loss::kTail);
  }
  active_ = false;
  if (exclusive) hold.ReleaseExclusive();
  hold.ReleaseControl();
}

void Session::Pause(Hold& hold) {
  if (ended()) return;
  selector.SetPaused(true);
  trace_awaits_context_ = false;
  StopEverything(hold, kPauseWait, false);
}

void Session::Settle(Hold& hold, const std::function<bool(const Context&)>& only) {
  const Deadline deadline = After(kPauseWait);
  if (ended() || !hold.TakeExclusive(deadline)) return;
  for (Context* context : contexts.All()) {
    if (!only || only(*context)) contexts.Settle(*context, deadline);
  }
  if (Tracer* trace = tracer) {
    const OwnCalls own(api);
    trace->Flush(false);
  }
  hold.ReleaseExclusive();
}

void Session::End(Hold& hold, Duration patience) {
  trace_awaits_context_ = false;
  if (!ended() && hold.TakeControl(After(patience))) {
    CheckCupti();
    hold.ReleaseControl();
  }
  if (ended_.exchange(true)) return;
  StopEverything(hold, patience, true);
  facts.MarkEnd();
  // Emulations that still read device memory get a moment to finish.
  memory.Close(std::chrono::milliseconds(500));
}

bool Session::Release(Hold& hold, Duration patience) {
  if (abandoned()) return true;
  if (contexts.All().empty() && tracer == nullptr) return true;
  const Deadline deadline = After(patience);
  if (!hold.TakeExclusive(deadline)) return false;
  hardware.CloseOverrun(deadline);
  bool released = true;
  for (Context* context : contexts.All()) {
    // A context that has failed stays so, and there is no waiting for it.
    if (contexts.Settle(*context, deadline) ||
        contexts.WaitForIdle(*context, deadline) == Idleness::kFailed) {
      memory.Release(*context,
                     [&] { return contexts.WaitForIdle(*context, deadline) != Idleness::kBusy; });
      contexts.Release(*context);
    } else {
      released = false;
    }
  }
  if (Tracer* trace = released ? tracer.exchange(nullptr) : nullptr) {
    const OwnCalls own(api);
    trace->Disable();
    trace->Flush(true);
  }
  hold.ReleaseExclusive();
  return released;
}

recording::Recording Session::Take() {
  graphs.Flush();
  recording::Recording taken = facts.Take();
  recording::Process& process = taken.processes.begin()->second;
  kernels.Take(process, [&](const Kernel& kernel) {
    if (config.counts_only) {
      taken.uncounted[kernel.key] = hardware.WhyUncounted(kernel);
    } else if (config.options.count == Count::kNone &&
               config.options.collect != Collect::kSamples) {
      taken.uncounted[kernel.key] = recording::Uncounted::kSwitchedOff;
    }
  });
  if (config.counts_only) {
    // Sampling runs only because counting needs it to. The first run has the samples.
    process.gpus.clear();
    taken.samples.clear();
    taken.losses.clear();
  }
  cubins.Complete(taken);
  return taken;
}

}  // namespace warpline::sampling
