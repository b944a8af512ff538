#include "sampling/sources/hardware_counts.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "sampling/calls.h"
#include "sampling/errors.h"
#include "sampling/own_calls.h"

namespace warpline::sampling {
namespace {

using recording::Uncounted;

// Launches are held back behind a counted one for up to this many times the budget.
constexpr uint64_t kOverrunBudgets = 10;
// For the gate and for work that is already queued, together.
constexpr auto kQuietWait = std::chrono::milliseconds(500);
// A kernel is given up on after this many such waits in vain.
constexpr uint32_t kMaxMisses = 3;
// Instrumenting a large kernel takes time of its own.
constexpr uint64_t kLeastPatienceNs = 1'000'000'000;

void GiveUp(Kernel* kernel, Uncounted why) {
  if (kernel == nullptr) return;
  kernel->why_uncounted = why;
  kernel->settled = true;
}

}  // namespace

HardwareCounts::HardwareCounts(Parts parts)
    : parts_(std::move(parts)), budget_ns_(BudgetNs(parts_.options.count_budget)) {}

uint64_t HardwareCounts::RemainingNs() const {
  return budget_ns_ - std::min(budget_ns_, spent_ns_.load());
}

void HardwareCounts::Charge(uint64_t begin_ns, bool window) {
  spent_ns_ += NowNs() - begin_ns;
  parts_.facts.AddCountingTime(begin_ns, window);
}

std::optional<Uncounted> HardwareCounts::Obstacle(const Context& context,
                                                  const KernelTable::Name& name) const {
  const bool all = parts_.options.count == Count::kAll;
  if (parts_.options.count == Count::kNone) return Uncounted::kSwitchedOff;
  if (!all && !parts_.cubins.HasLines(name.mangled)) return Uncounted::kNoLineTable;
  if (!all && (peer_access_ || parts_.kernels.saw_collective())) return Uncounted::kPeerAccess;
  if (failed_ || context.state == Context::State::kFailed) return Uncounted::kFailed;
  if (RemainingNs() == 0) return Uncounted::kBudgetSpent;
  return std::nullopt;
}

bool HardwareCounts::IsChosen(const KernelTable::Name& name, const Kernel* kernel,
                              const recording::Shape& shape) const {
  if (kernel != nullptr && kernel->settled) return false;
  if (const uint64_t only = parts_.options.count_launch; only != 0) {
    return (kernel != nullptr ? kernel->direct_launches.load() : 0) + 1 == only;
  }
  const auto wanted = parts_.shapes.find(name.mangled);
  return wanted == parts_.shapes.end() || wanted->second.contains(shape);
}

bool HardwareCounts::Begin(Hold& hold, Context& context, const KernelTable::Name& name,
                           Kernel* kernel, const recording::Shape& shape) {
  if (!IsChosen(name, kernel, shape)) return false;
  if (const auto obstacle = Obstacle(context, name)) {
    GiveUp(kernel, *obstacle);
    return false;
  }
  const auto postpone = [&](Uncounted why) {
    if (kernel != nullptr && !kernel->settled) kernel->why_uncounted = why;
    return false;
  };
  if (parts_.captures.any()) return postpone(Uncounted::kStreamCapture);
  if (context.state != Context::State::kSampling || NowNs() < context.next_count_ns) {
    return postpone(Uncounted::kDeviceBusy);
  }

  const uint64_t begin_ns = NowNs();
  const Deadline deadline = After(kQuietWait);
  const bool exclusive = hold.TakeExclusive(deadline);
  // Other threads had their turn meanwhile. Their time is not charged twice.
  const uint64_t turn_ns = exclusive ? NowNs() : begin_ns;
  const bool chosen = exclusive && !Obstacle(context, name) && IsChosen(name, kernel, shape);
  if (chosen && context.state == Context::State::kSampling &&
      parts_.contexts.WaitForIdle(context, deadline) == Idleness::kIdle && Open(context)) {
    window_begin_ns_ = turn_ns;
    return true;
  }
  if (exclusive) hold.ReleaseExclusive();
  Charge(turn_ns, false);
  if (exclusive && !chosen) return false;
  if (parts_.captures.any()) return postpone(Uncounted::kStreamCapture);
  // Behind a kernel that never ends a try costs little, but not so little as to make at each
  // launch.
  constexpr uint64_t kPauseNs = 2'000'000;
  context.next_count_ns = NowNs() + kPauseNs;
  if (kernel != nullptr && Clock::now() >= deadline && ++kernel->misses == kMaxMisses) {
    GiveUp(kernel, Uncounted::kDeviceBusy);
  }
  return postpone(failed_ ? Uncounted::kFailed : Uncounted::kDeviceBusy);
}

bool HardwareCounts::Open(Context& context) {
  parts_.contexts.StopIdle(context);
  if (context.state != Context::State::kStopped) return false;
  const OwnCalls own(parts_.api, context.handle);
  // Then even a counted kernel that waits for a later launch comes to its end.
  const bool instrument_all = parts_.cubins.LittleCodeIsLoaded();
  if (const absl::Status status = context.counter.Open(instrument_all); !status.ok()) {
    failed_ = true;
    parts_.contexts.Report(status);
    parts_.contexts.StartIdle(context);
    return false;
  }
  context.state = Context::State::kCounting;
  parts_.on_window(true);
  return true;
}

void HardwareCounts::End(Context& context, Kernel* kernel, const Launch& launch) {
  const absl::Cleanup charge = [this] { Charge(window_begin_ns_, true); };
  const recording::Shape& shape = launch.shape;
  // A new handle can turn out to be of a kernel that has been counted.
  if (kernel != nullptr && kernel->settled) kernel = nullptr;
  const std::chrono::nanoseconds patience(std::max(RemainingNs(), kLeastPatienceNs));
  const Idleness idleness = parts_.contexts.WaitForIdle(context, After(patience));
  if (idleness != Idleness::kBusy) {
    return Close(context, idleness == Idleness::kIdle ? kernel : nullptr, shape);
  }
  GiveUp(kernel, Uncounted::kTooLong);
  spent_ns_ = budget_ns_;
  overrun_kernel_ = kernel;
  overrun_shape_ = shape;
  overrun_begin_ns_ = NowNs();
  overrun_stream_ = launch.stream;
  overrun_ = &context;
}

void HardwareCounts::Close(Context& context, Kernel* kernel, const recording::Shape& shape) {
  const OwnCalls own(parts_.api, context.handle);
  absl::StatusOr<recording::CountedLaunch> counts =
      context.counter.Read(kernel != nullptr ? kernel->key : recording::FunctionKey{});
  absl::Status status = context.counter.Close();
  if (!status.ok() && kernel != nullptr) {
    parts_.facts.AddProblem(Error("counting_stuck",
                                  "CUPTI would not end counting. Graphs that the program launched "
                                  "afterwards may have done nothing, so do not trust its results. "
                                  "Profile it without a second run."));
  }
  if (kernel != nullptr) {
    if (counts.ok()) {
      counts->shape = shape;
      parts_.facts.AddCounts(kernel->key, *std::move(counts));
    } else {
      status = counts.status();
    }
    GiveUp(kernel, Uncounted::kFailed);  // Reports ignore this reason if the kernel has counts.
  }
  if (!status.ok()) {
    failed_ = true;
    parts_.contexts.Report(status);
  }
  parts_.on_window(false);
  // Unless an error above has ended it.
  auto counting = Context::State::kCounting;
  context.state.compare_exchange_strong(counting, Context::State::kStopped);
  parts_.contexts.StartIdle(context);
}

void HardwareCounts::CloseOverrun(Deadline deadline) {
  Context* const context = overrun_;
  if (context == nullptr) return;
  if (context->state != Context::State::kGone) {
    const Idleness idleness = parts_.contexts.WaitForIdle(*context, deadline);
    if (idleness == Idleness::kBusy) return;
    const bool whole = idleness == Idleness::kIdle && !overrun_spoiled_;
    Close(*context, whole ? overrun_kernel_ : nullptr, overrun_shape_);
  }
  Charge(overrun_begin_ns_, false);
  overrun_ = nullptr;
}

void HardwareCounts::TryToCloseOverrun(Hold& hold) {
  Context* const context = overrun_;
  if (context == nullptr) return;
  if (!hold.TakeControl(Clock::now())) return;
  bool busy = false;
  if (context->state != Context::State::kGone) {
    const OwnCalls own(parts_.api, context->handle);
    busy = context->idle.StillBusy();
  }
  hold.ReleaseControl();
  const Deadline deadline = After(kQuietWait);
  if (busy || !hold.TakeExclusive(deadline)) return;
  CloseOverrun(deadline);
  hold.ReleaseExclusive();
}

void HardwareCounts::WaitOutOverrun(Hold& hold, const std::function<bool()>& patient) {
  while (true) {
    TryToCloseOverrun(hold);
    if (!overran() || !patient()) return;
    // Other threads go on meanwhile: the kernel may wait for them.
    hold.ReleaseAll();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    hold.EnterGate();
  }
}

// Whatever is launched into the window is slowed too, and a program that keeps its queue full would
// never let it close. But the counted kernel may be waiting for a launch in another stream, or for
// what this thread does next.
void HardwareCounts::HoldBackLaunch(Hold& hold, const Context& context, CUstream stream) {
  const bool queues = overrun_ == &context && overrun_stream_ == stream;
  WaitOutOverrun(hold, [&] {
    return queues && !parts_.captures.any() &&
           NowNs() - overrun_begin_ns_ < kOverrunBudgets * budget_ns_;
  });
}

// A graph that is launched in a window reports success and does nothing, and one that is built in
// it has instrumented kernels.
void HardwareCounts::HoldBackGraph(Hold& hold) {
  if (overran()) WaitOutOverrun(hold, [] { return true; });
}

void HardwareCounts::NoteDeviceGraph() {
  if (parts_.options.count == Count::kNone || failed_.exchange(true)) return;
  parts_.facts.AddProblem(Error("device_graph",
                                "Counting ended when a graph was made for launch from the GPU, "
                                "since such a graph does nothing while a kernel is counted."));
}

Uncounted HardwareCounts::WhyUncounted(const Kernel& kernel) const {
  if (parts_.options.count == Count::kNone) return Uncounted::kSwitchedOff;
  if (kernel.direct_launches == 0) return Uncounted::kOnlyInGraphs;
  if (!kernel.settled && parts_.options.count != Count::kAll &&
      !parts_.cubins.HasLines(kernel.key.name)) {
    return Uncounted::kNoLineTable;
  }
  return kernel.why_uncounted;
}

}  // namespace warpline::sampling
