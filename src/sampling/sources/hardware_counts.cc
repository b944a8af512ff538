#include "sampling/sources/hardware_counts.h"

#include <algorithm>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "cuda/errors.h"
#include "cuda/own_calls.h"

namespace warpline::sampling {
namespace {

using recording::Uncounted;

// Launches are held back behind a counted one for up to this many times the budget.
constexpr uint64_t kOverrunBudgets = 10;
// How long a launch waits for the gate and for work that is already queued, together.
constexpr auto kQuietWait = std::chrono::milliseconds(500);
// A kernel is given up on after this many such waits in vain.
constexpr uint32_t kMaxMisses = 3;
// A counted launch gets at least this long, since instrumenting a large kernel takes time too.
constexpr uint64_t kLeastPatienceNs = 1'000'000'000;

// Counts `kernel` no more. Reports ignore the reason if the kernel has counts.
void FinishCounting(Kernel* kernel, Uncounted why) {
  if (kernel == nullptr) return;
  kernel->why_uncounted = why;
  kernel->counting_done = true;
}

// Notes why this launch is not counted. A later one may be.
void Postpone(Kernel* kernel, Uncounted why) {
  if (kernel != nullptr && !kernel->counting_done) kernel->why_uncounted = why;
}

bool IsForDeviceLaunch(const ProgramCall& call) {
  const std::string_view name = call.data->functionName;
  uint64_t flags = 0;
  if (name.starts_with("cuGraphInstantiateWithFlags")) {
    flags =
        static_cast<const cuGraphInstantiateWithFlags_params*>(call.data->functionParams)->flags;
  } else if (name.starts_with("cuGraphInstantiateWithParams")) {
    flags = call.Argument<const CUDA_GRAPH_INSTANTIATE_PARAMS*>(2)->flags;
  }
  return (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
}

}  // namespace

HardwareCounts::HardwareCounts(const SourceEnvironment& environment, PcSamples& samples)
    : environment_(environment),
      options_(environment.config.options),
      registry_(environment.registry),
      samples_(samples),
      slot_(registry_.contexts.AddSlot<InContext>()),
      budget_ns_(BudgetNs(options_.count_budget)) {
  // A first launch may be counted, and it must be known beforehand whether its kernel has lines.
  registry_.cubins.NoteLinesAtLoad();
  for (const std::string_view cubin : environment.config.loaded_cubins)
    registry_.cubins.NoteLines(cubin);
}

uint64_t HardwareCounts::RemainingNs() const {
  return budget_ns_ - std::min(budget_ns_, spent_ns_.load());
}

void HardwareCounts::Charge(uint64_t begin_ns, bool window) {
  spent_ns_ += NowNs() - begin_ns;
  environment_.recorder.AddCountingTime(begin_ns, window);
}

std::optional<Uncounted> HardwareCounts::Obstacle(const DirectLaunch& launch) const {
  const bool all = options_.count == Count::kAll;
  if (options_.count == Count::kNone) return Uncounted::kSwitchedOff;
  if (!all && !registry_.cubins.HasLines(launch.name->mangled)) return Uncounted::kNoLineTable;
  if (!all && (peer_access_ || registry_.kernels.saw_collective())) return Uncounted::kPeerAccess;
  if (failed_ || launch.context->sampling() == Sampling::kFailed) return Uncounted::kFailed;
  if (RemainingNs() == 0) return Uncounted::kBudgetSpent;
  return std::nullopt;
}

bool HardwareCounts::IsChosen(const DirectLaunch& launch) const {
  const Kernel* const kernel = launch.kernel;
  if (!environment_.supervisor.IsLive() || (kernel != nullptr && kernel->counting_done))
    return false;
  if (const uint64_t only = options_.count_launch; only != 0) {
    return (kernel != nullptr ? kernel->direct_launches.load() : 0) + 1 == only;
  }
  const ShapesByKernel& shapes = environment_.config.counted_shapes;
  const auto wanted = shapes.find(launch.name->mangled);
  return wanted == shapes.end() || wanted->second.contains(launch.details.shape);
}

bool HardwareCounts::WantsLaunch(const DirectLaunch& launch, const Tally& /*tally*/) {
  return overran() || !launch.kernel->counting_done;
}

void HardwareCounts::BeforeLaunch(ProgramCall& call) {
  if (overran()) HoldBackLaunch(call);
  if (call.launch.wanted && environment_.supervisor.IsLive()) {
    LoadAheadOfLaunch(environment_.api, call.launch);
    TryToOpenWindow(call);
  }
  if (overran()) overrun_spoiled_ = true;
}

void HardwareCounts::TryToOpenWindow(ProgramCall& call) {
  const DirectLaunch& launch = call.launch;
  Context& context = *launch.context;
  Kernel* const kernel = launch.kernel;
  if (!IsChosen(launch)) return;
  if (const auto obstacle = Obstacle(launch)) return FinishCounting(kernel, *obstacle);
  if (registry_.captures.any()) return Postpone(kernel, Uncounted::kStreamCapture);
  std::atomic<uint64_t>& next_try_ns = slot_.Of(context).next_try_ns;
  if (context.sampling() != Sampling::kRunning || NowNs() < next_try_ns) {
    return Postpone(kernel, Uncounted::kDeviceBusy);
  }

  uint64_t begin_ns = NowNs();
  const Deadline deadline = After(kQuietWait);
  if (auto exclusive = call.locks.TryExclusive(deadline)) {
    // Other threads may have counted meanwhile, and their time is not charged twice.
    begin_ns = NowNs();
    if (Obstacle(launch) || !IsChosen(launch)) return Charge(begin_ns, false);
    if (context.sampling() == Sampling::kRunning &&
        registry_.contexts.WaitForIdle(*exclusive, context, deadline) == cuda::Idleness::kIdle &&
        OpenWindow(*exclusive, context)) {
      window_.Get(*exclusive).begin_ns = begin_ns;
      return exclusive.Keep();
    }
  }
  Charge(begin_ns, false);
  if (registry_.captures.any()) return Postpone(kernel, Uncounted::kStreamCapture);
  // Behind a kernel that never ends, a try costs little, but too much to make one at each launch.
  constexpr uint64_t kPauseNs = 2'000'000;
  next_try_ns = NowNs() + kPauseNs;
  if (kernel != nullptr && Clock::now() >= deadline && ++kernel->misses == kMaxMisses) {
    FinishCounting(kernel, Uncounted::kDeviceBusy);
  }
  Postpone(kernel, failed_ ? Uncounted::kFailed : Uncounted::kDeviceBusy);
}

bool HardwareCounts::OpenWindow(const Exclusive& exclusive, Context& context) {
  samples_.StopOnIdleDevice(exclusive, context);
  if (context.sampling() != Sampling::kStopped) return false;
  const cuda::OwnCalls own(environment_.api, context.handle);
  // With all kernels instrumented at once, even one that waits for a later launch comes to its end.
  const bool instrument_all = registry_.cubins.LittleCodeIsLoaded();
  if (const absl::Status status = slot_.Of(context).counter.Get(exclusive).Open(instrument_all);
      !status.ok()) {
    failed_ = true;
    environment_.supervisor.ReportCuptiError(exclusive, status);
    samples_.StartOnIdleDevice(exclusive, context);
    return false;
  }
  context.Move<Sampling::kStopped, Sampling::kCounting>(exclusive);
  if (environment_.config.on_window) environment_.config.on_window(true);
  return true;
}

void HardwareCounts::AfterLaunch(ProgramCall& call) {
  // A launch has the gate closed only if it is in a window.
  const Exclusive* const exclusive = call.locks.exclusive();
  if (exclusive == nullptr) return;
  const DirectLaunch& launch = call.launch;
  Window& window = window_.Get(*exclusive);
  const absl::Cleanup charge = [&] { Charge(window.begin_ns, true); };
  // A new handle can turn out to be of a kernel that has been counted.
  window.kernel =
      launch.kernel != nullptr && !launch.kernel->counting_done ? launch.kernel : nullptr;
  window.shape = launch.details.shape;
  const std::chrono::nanoseconds patience(std::max(RemainingNs(), kLeastPatienceNs));
  const cuda::Idleness idleness =
      registry_.contexts.WaitForIdle(*exclusive, *launch.context, After(patience));
  if (idleness == cuda::Idleness::kFailed) window.kernel = nullptr;
  if (idleness != cuda::Idleness::kBusy) return CloseWindow(*exclusive, *launch.context);
  FinishCounting(window.kernel, Uncounted::kTooLong);
  spent_ns_ = budget_ns_;
  overrun_begin_ns_ = NowNs();
  overrun_stream_ = launch.details.stream;
  overrun_ = launch.context;
}

void HardwareCounts::CloseWindow(const Exclusive& exclusive, Context& context) {
  const Window& window = window_.Get(exclusive);
  Kernel* const kernel = window.kernel;
  const cuda::OwnCalls own(environment_.api, context.handle);
  cuda::SassCounter& counter = slot_.Of(context).counter.Get(exclusive);
  absl::StatusOr<recording::CountedLaunch> counts =
      counter.Read(kernel != nullptr ? kernel->key : recording::FunctionKey{});
  absl::Status status = counter.Close();
  if (!status.ok() && kernel != nullptr) {
    environment_.recorder.AddProblem(
        cuda::Error("counting_stuck",
                    "CUPTI would not end counting. Graphs that the program launched "
                    "afterwards may have done nothing, so do not trust its results. "
                    "Profile it without a second run."));
  }
  if (kernel != nullptr) {
    if (counts.ok()) {
      counts->shape = window.shape;
      environment_.recorder.AddCounts(kernel->key, *std::move(counts));
    } else {
      status = counts.status();
    }
    FinishCounting(kernel, Uncounted::kFailed);
  }
  if (!status.ok()) {
    failed_ = true;
    environment_.supervisor.ReportCuptiError(exclusive, status);
  }
  if (environment_.config.on_window) environment_.config.on_window(false);
  // Neither has any effect if that error has made CUPTI detach.
  context.Move<Sampling::kCounting, Sampling::kStopped>(exclusive);
  samples_.StartOnIdleDevice(exclusive, context);
}

void HardwareCounts::CloseOverrun(const Exclusive& exclusive, Deadline deadline) {
  Context* const context = overrun_;
  if (context == nullptr) return;
  if (!context->gone()) {
    const cuda::Idleness idleness = registry_.contexts.WaitForIdle(exclusive, *context, deadline);
    if (idleness == cuda::Idleness::kBusy) return;
    if (idleness == cuda::Idleness::kFailed || overrun_spoiled_)
      window_.Get(exclusive).kernel = nullptr;
    CloseWindow(exclusive, *context);
  }
  Charge(overrun_begin_ns_, false);
  overrun_ = nullptr;
}

void HardwareCounts::TryToCloseOverrun(ThreadLocks& locks) {
  Context* const context = overrun_;
  if (context == nullptr) return;
  {
    const auto control = locks.TryControl(Clock::now());
    if (!control) return;
    if (!context->gone()) {
      const cuda::OwnCalls own(environment_.api, context->handle);
      if (context->idle.Get(*control).StillBusy()) return;
    }
  }
  const Deadline deadline = After(kQuietWait);
  if (const auto exclusive = locks.TryExclusive(deadline)) CloseOverrun(*exclusive, deadline);
}

void HardwareCounts::WaitOutOverrun(ThreadLocks& locks, absl::FunctionRef<bool()> keep_waiting) {
  while (true) {
    TryToCloseOverrun(locks);
    if (!overran() || !keep_waiting()) return;
    // Other threads must go on meanwhile, since the kernel may be waiting for them.
    locks.ReleaseAll();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    locks.EnterGate();
  }
}

// Whatever is launched into the window is slowed too, and a program that keeps its queue full would
// never let it close. But the counted kernel may be waiting for a launch in another stream, or for
// what this thread does next. So only its own stream is held back, and only for a time.
void HardwareCounts::HoldBackLaunch(ProgramCall& call) {
  const bool same_stream =
      overrun_ == call.launch.context && overrun_stream_ == call.launch.details.stream;
  WaitOutOverrun(call.locks, [&] {
    return same_stream && !registry_.captures.any() &&
           NowNs() - overrun_begin_ns_ < kOverrunBudgets * budget_ns_;
  });
}

void HardwareCounts::BeforeCall(ProgramCall& call) {
  switch (call.type.kind) {
    case cuda::CallKind::kGraphLaunch:
    case cuda::CallKind::kGraphInstantiate:
    case cuda::CallKind::kGraphEdit:
    case cuda::CallKind::kBeginCapture:
      // A graph that is launched in a window reports success and does nothing, and one that is
      // built in it has instrumented kernels.
      if (overran()) WaitOutOverrun(call.locks, [] { return true; });
      return;
    case cuda::CallKind::kPeerAccess:
      peer_access_ = true;
      return;
    default:
      return;
  }
}

void HardwareCounts::AfterCall(ProgramCall& call) {
  // A graph that is launched from the GPU would not pass the gate.
  if (call.type.kind != cuda::CallKind::kGraphInstantiate || !call.succeeded ||
      !IsForDeviceLaunch(call) || options_.count == Count::kNone || failed_.exchange(true)) {
    return;
  }
  environment_.recorder.AddProblem(
      cuda::Error("device_graph",
                  "Counting ended when a graph was made for launch from the GPU, "
                  "since such a graph does nothing while a kernel is counted."));
}

void HardwareCounts::Stop(const Control& /*control*/, const Exclusive* exclusive,
                          Deadline deadline) {
  if (exclusive != nullptr) CloseOverrun(*exclusive, deadline);
}

Uncounted HardwareCounts::WhyUncounted(const Kernel& kernel) const {
  if (options_.count == Count::kNone) return Uncounted::kSwitchedOff;
  if (kernel.direct_launches == 0) return Uncounted::kOnlyInGraphs;
  if (!kernel.counting_done && options_.count != Count::kAll &&
      !registry_.cubins.HasLines(kernel.key.name)) {
    return Uncounted::kNoLineTable;
  }
  return kernel.why_uncounted;
}

void HardwareCounts::Publish(Publication& publication) {
  recording::Recording& facts = publication.recording;
  launched_.insert(publication.launched_kernels.begin(), publication.launched_kernels.end());
  // A reason can change after the kernel's last launch has been published, as when its window
  // overruns.
  for (const Kernel* kernel : launched_) facts.uncounted[kernel->key] = WhyUncounted(*kernel);
  // The first run of the pair has the launches and their samples.
  facts.processes.begin()->second.gpus.clear();
  facts.losses.clear();
}

}  // namespace warpline::sampling
