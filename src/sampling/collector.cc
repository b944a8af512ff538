#include "sampling/collector.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "sampling/attach.h"
#include "sampling/call_handler.h"
#include "sampling/counting_guard.h"
#include "sampling/device.h"
#include "sampling/errors.h"
#include "sampling/own_calls.h"
#include "sampling/permission.h"
#include "sampling/session.h"
#include "sampling/ticker.h"

namespace warpline::sampling {

// A session, its thread, and its place as the one collection of the process.
class Collector::Running {
 public:
  static constexpr auto kStopWait = std::chrono::seconds(5);

  static absl::StatusOr<std::unique_ptr<Running>> Start(Config config, bool counters_forbidden);
  // Destroys `running`, or keeps it for a later try if CUPTI or a thread of ours still uses it.
  static void Retire(std::unique_ptr<Running> running);

  Running(CudaApi api, Config config, bool counters_forbidden)
      : session(std::move(api), std::move(config), counters_forbidden, &RegisterForExit),
        handler_(session) {}

  enum class Occasion { kTick, kFlush, kEnd };
  void Publish(Occasion occasion);
  void Finish(Duration patience);
  bool inherited() const { return getpid() != pid_; }

  Session session;

 private:
  static constexpr auto kTick = std::chrono::milliseconds(250);
  // A program that exits does not wait for the GPU at all.
  static constexpr auto kExitWait = std::chrono::seconds(1);

  static void RegisterForExit();
  static void AtExit();
  absl::Status Begin();
  absl::Status BeginInCurrentContext();
  void Tick();
  bool Detach();

  // The state of the process, which `mutex` guards.
  struct Process {
    TimedMutex mutex;
    Running* current = nullptr;    // Started and not yet retired.
    Running* lingering = nullptr;  // Retired, but could not be detached.
    bool needs_finalize = false;   // CUPTI has sampled, and will not trace until it is finalized.
    bool exiting = false;
    std::atomic<pid_t> pid = 0;
  };
  static Process& TheProcess() {
    static auto* const process = new Process;
    return *process;
  }

  const pid_t pid_ = getpid();
  CallHandler handler_;
  Ticker ticker_;
  std::optional<SmClock> clock_;
  uint64_t ticks_ = 0;
  TimedMutex publishing_;
  bool published_last_ = false;
  bool attached_ = false;
};

// Handlers run in reverse order, and ours must come before those of the runtime and of CUPTI.
void Collector::Running::RegisterForExit() {
  constexpr int kEnough = 8;
  static std::atomic<int> registered = 0;
  if (registered++ < kEnough) std::atexit(&AtExit);
}

void Collector::Running::AtExit() {
  Process& process = TheProcess();
  if (process.pid != getpid()) return;
  const std::unique_lock lock(process.mutex, After(kExitWait));
  if (!lock) return;
  process.exiting = true;
  try {
    if (process.current != nullptr) process.current->Finish(kExitWait);
  } catch (const std::exception&) {
    // Out of memory. What was handed on before stands.
  }
}

absl::StatusOr<std::unique_ptr<Collector::Running>> Collector::Running::Start(
    Config config, bool counters_forbidden) {
  WARPLINE_RETURN_IF_ERROR(ValidateOptions(config.options));
  Facts::SetupStart setup = Facts::BeginSetup();
  absl::StatusOr<CudaApi> api = LoadCudaApi();
  if (!api.ok()) return api.status();
  const uint64_t loaded_ns = NowNs();
  Process& process = TheProcess();
  std::unique_lock lock(process.mutex, After(kStopWait));
  if (!lock || process.current != nullptr) return AlreadyProfiling();
  if (process.lingering != nullptr) {
    if (!process.lingering->Detach()) {
      return Error("gpu_busy",
                   "The last profile ended over a kernel that is still running, and a new one can "
                   "begin only when that has ended.");
    }
    delete std::exchange(process.lingering, nullptr);
  }
  if (!config.inside_driver_init) WARPLINE_RETURN_IF_ERROR(WaitUntilAttachable(*api, kStopWait));
  // Initializing the driver and finishing queued work are the program's own.
  setup.ns += NowNs() - loaded_ns;

  auto running = std::make_unique<Running>(*std::move(api), std::move(config), counters_forbidden);
  process.pid = getpid();
  process.current = running.get();
  const absl::Status status = running->Begin();
  running->session.facts.AddSetupTime(setup, "starting warpline");
  lock.unlock();
  if (status.ok()) return running;
  running->published_last_ = true;
  Retire(std::move(running));
  return status;
}

absl::Status Collector::Running::Begin() {
  const Config& config = session.config;
  for (const std::string_view cubin : config.loaded_cubins) session.cubins.NoteLines(cubin);
  const bool graphs_ran_unsampled = CountingGuard::Get().Unsubscribe();
  WARPLINE_RETURN_IF_ERROR(session.subscription.Subscribe(handler_));
  attached_ = true;  // Only now is it known that no other tool is using CUPTI.
  const bool traces = config.options.collect == Collect::kTimeline && !config.counts_only;
  if (TheProcess().needs_finalize && (traces || graphs_ran_unsampled)) {
    session.subscription.Unsubscribe(After(kStopWait));
    session.api.cuptiFinalize();
    TheProcess().needs_finalize = false;
    WARPLINE_RETURN_IF_ERROR(session.subscription.Subscribe(handler_));
  }
  RegisterForExit();

  Hold hold(session.locks);
  // Counting first launches must see every module load.
  if (config.counts_only) session.Arm(hold);
  if (!session.selector.manual()) session.Resume(hold);
  if (config.inside_driver_init && session.armed()) session.cubins.NoteNoneLoaded();
  if (!config.inside_driver_init && (session.armed() || session.abandoned()))
    WARPLINE_RETURN_IF_ERROR(BeginInCurrentContext());
  clock_.emplace(session.api);
  ticker_.Start(kTick, [this] { Tick(); });
  return absl::OkStatus();
}

// Other contexts begin at their first launch: sampling keeps other processes off a GPU.
absl::Status Collector::Running::BeginInCurrentContext() {
  Context* context = session.contexts.Get(LiveCurrentContext(session.api));
  if (context == nullptr) return absl::OkStatus();
  Hold hold(session.locks);
  session.contexts.Enable(hold, *context);
  if (!session.abandoned() && !session.selector.manual() && !session.selector.waits_for_launch()) {
    session.Activate(hold, *context);
  }
  if (context->state != Context::State::kFailed) return absl::OkStatus();
  // Kernels can be timed and emulated without samples, as long as CUPTI stays.
  const bool goes_on =
      !session.abandoned() && !session.config.counts_only &&
      (session.counters_forbidden || ToProblem(context->failure).code == "counters_busy");
  return goes_on ? absl::OkStatus() : context->failure;
}

void Collector::Running::Tick() try {
  std::vector<uint32_t> busy_gpus;
  if (const std::unique_lock lock(session.locks.control, After(kTick)); lock && !session.ended()) {
    session.CheckCupti();
    for (Context* context : session.contexts.All()) {
      // A tenth of a second of one SM, so that the clock is read under load.
      constexpr uint64_t kBusyCycles = 200'000'000;
      if ((session.contexts.Drain(*context) << context->period) > kBusyCycles) {
        busy_gpus.push_back(context->gpu);
      }
    }
    if (Tracer* tracer = session.tracer) {
      const OwnCalls own(session.api);
      tracer->Flush(false);
    }
  }
  for (const uint32_t gpu : busy_gpus) {
    if (const auto khz = clock_->ReadKhz(static_cast<CUdevice>(gpu))) {
      session.facts.AddClockReading(gpu, *khz);
    }
  }
  if (ticks_++ % 2 == 0) Publish(Occasion::kTick);
} catch (const std::exception&) {
  // Out of memory. The next tick tries again.
}

void Collector::Running::Publish(Occasion occasion) {
  // The sink may be writing to a file system that has stopped answering.
  const std::unique_lock lock(publishing_, After(std::chrono::seconds(30)));
  if (!lock || published_last_) return;
  recording::Recording taken = session.Take();
  published_last_ = occasion == Occasion::kEnd || taken.processes.begin()->second.info.complete;
  if (session.emulates()) {
    Emulator& emulator = session.emulated.emulator();
    emulator.Update(taken, published_last_ || occasion == Occasion::kFlush);
    if (occasion == Occasion::kFlush) emulator.Restart();
  }
  session.config.sink(std::move(taken));
}

void Collector::Running::Finish(Duration patience) {
  if (Subscription::InsideCall()) {
    // exit was called from a signal handler, and this thread may hold any lock, ours or the
    // driver's. Our own thread gets a moment to hand on what there is.
    if (!session.ended()) std::this_thread::sleep_for(3 * kTick);
    session.MarkEnded();
    // A tick that is under way must not call CUPTI after CUPTI's own handler for exit.
    ticker_.Stop(After(4 * kTick));
    return;
  }
  Hold hold(session.locks);
  session.End(hold, patience);
  ticker_.Stop(After(kStopWait));
  Publish(Occasion::kEnd);
}

bool Collector::Running::Detach() {
  Hold hold(session.locks);
  if (!ticker_.Stop(After(kTick)) || !session.emulated.emulator().Stop(After(kStopWait)) ||
      !session.Release(hold, kTick)) {
    return false;
  }
  const bool alone = !Subscription::HeardOtherThreads();
  if (!session.subscription.Unsubscribe(After(kStopWait))) return false;
  // If CUPTI has left, the guard attaches it anew, which would wait for an endless kernel too.
  if (session.abandoned() && CountingGuard::Get().IsNeeded() &&
      !WaitUntilAttachable(session.api, kStopWait).ok()) {
    return false;
  }
  const bool guarded = CountingGuard::Get().Subscribe();
  if (attached_) {
    // Finalizing takes CUPTI's hooks out and lets other tools trace. It may wait for the device, so
    // where a persistent kernel could be running, it is left until a later collection needs it.
    const bool finalize = alone && !guarded && !session.captures.any() &&
                          WaitUntilAttachable(session.api, kTick).ok();
    if (finalize) session.api.cuptiFinalize();
    TheProcess().needs_finalize = !finalize;
  }
  return true;
}

void Collector::Running::Retire(std::unique_ptr<Running> running) {
  Process& process = TheProcess();
  Running* const kept = running.release();
  if (kept->inherited()) return;
  const std::unique_lock lock(process.mutex, After(kStopWait));
  if (!lock) return;
  // After the handlers for exit, CUPTI and the driver may be gone already.
  const bool exiting = process.exiting;
  if (!exiting) kept->Finish(kStopWait);
  process.current = nullptr;
  if (!exiting && kept->Detach()) {
    delete kept;
  } else {
    process.lingering = kept;
  }
}

absl::StatusOr<std::unique_ptr<Collector>> Collector::Start(Config config) {
  const bool forbidden = CountersAreForbidden();
  auto running = Running::Start(config, forbidden);
  if (!running.ok() && !forbidden && ToProblem(running.status()).code == "no_permission") {
    running = Running::Start(std::move(config), true);
  }
  if (!running.ok()) return running.status();
  return std::unique_ptr<Collector>(new Collector(*std::move(running)));
}

Collector::Collector(std::unique_ptr<Running> running) : running_(std::move(running)) {}

Collector::~Collector() { Running::Retire(std::move(running_)); }

bool Collector::inherited() const { return running_->inherited(); }

void Collector::Flush() {
  if (inherited()) return;
  Hold hold(running_->session.locks);
  running_->session.Settle(hold);
  running_->Publish(Running::Occasion::kFlush);
}

void Collector::Finish() {
  if (!inherited()) running_->Finish(Running::kStopWait);
}

void Collector::Resume() {
  Hold hold(running_->session.locks);
  if (!inherited() && running_->session.selector.manual()) running_->session.Resume(hold);
}

void Collector::Pause() {
  Hold hold(running_->session.locks);
  if (!inherited() && running_->session.selector.manual()) running_->session.Pause(hold);
}

}  // namespace warpline::sampling
