#include "sampling/collector.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "base/ticker.h"
#include "base/workers.h"
#include "cuda/attach.h"
#include "cuda/counting_guard.h"
#include "cuda/errors.h"
#include "cuda/permission.h"
#include "sampling/calls/call_handler.h"
#include "sampling/session.h"

namespace warpline::sampling {

// A session, its two threads, and its place as the one collection of the process.
class Collector::Running {
 public:
  static constexpr auto kStopWait = std::chrono::seconds(5);

  static absl::StatusOr<std::unique_ptr<Running>> Start(Config config, bool counters_forbidden);
  // Destroys `running`, or keeps it for a later try if CUPTI or a thread of ours still uses it.
  // Returns whether CUPTI is then out of the process.
  static bool Retire(std::unique_ptr<Running> running);

  Running(cuda::Api api, Config config, bool counters_forbidden)
      : session_(std::move(api), std::move(config), counters_forbidden,
                 {TheProcess().phase, &RegisterForExit}),
        handler_(session_) {}

  void BeginDraining() {
    drain_thread_.Start(kDrainInterval, [this] { Drain(); });
  }
  void Publish(Publication::Occasion occasion);
  void Finish(Duration patience);
  bool StopAllThreads();
  bool DetachFromHeldProgram(absl::FunctionRef<bool()> is_still_held);
  bool inherited() const { return getpid() != pid_; }
  Session& session() { return session_; }

 private:
  static constexpr auto kDrainInterval = std::chrono::milliseconds(250);
  // This is short, since a program that exits does not itself wait for the GPU.
  static constexpr auto kExitWait = std::chrono::seconds(1);

  static void RegisterForExit();
  static void AtExit();
  absl::Status Begin();
  void Drain();
  bool StopThreads(Duration patience);
  bool Detach(absl::FunctionRef<bool()> program_is_held = [] { return false; });

  // What the collections of a process share. `mutex` guards all but `phase` and `pid`.
  struct Process {
    TimedMutex mutex;
    PhaseMachine phase{"collector"};
    Running* current = nullptr;    // It has started and has not been retired.
    Running* lingering = nullptr;  // It has been retired, but could not be detached.
    bool needs_finalize = false;   // CUPTI has sampled, and will not trace until it is finalized.
    bool exiting = false;
    std::atomic<pid_t> pid = 0;
  };
  static Process& TheProcess() {
    static auto* const process = new Process;
    return *process;
  }

  const pid_t pid_ = getpid();
  Session session_;
  CallHandler handler_;
  bool attached_ = false;
  bool detached_ = false;
  Ticker drain_thread_;
  Workers publishing_thread_{1};
  TimedMutex publishing_;  // Held while the sink is given facts. It guards the next member.
  bool published_last_ = false;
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
    // Memory has run out. The facts that the sink already has are kept.
  }
}

absl::StatusOr<std::unique_ptr<Collector::Running>> Collector::Running::Start(
    Config config, bool counters_forbidden) {
  WARPLINE_RETURN_IF_ERROR(ValidateOptions(config.options));
  Recorder::SetupStart setup = Recorder::BeginSetup();
  absl::StatusOr<cuda::Api> api = cuda::LoadCudaApi();
  if (!api.ok()) return api.status();
  const uint64_t loaded_ns = NowNs();
  Process& process = TheProcess();
  std::unique_lock lock(process.mutex, After(kStopWait));
  if (!lock || process.current != nullptr) return cuda::AlreadyProfiling();
  if (process.lingering != nullptr) {
    if (!process.lingering->Detach()) {
      return cuda::Error(
          "gpu_busy",
          "The last profile ended over a kernel that is still running, and a new one can "
          "begin only when that has ended.");
    }
    delete std::exchange(process.lingering, nullptr);
  }
  if (!config.inside_driver_init && !config.on_demand)
    WARPLINE_RETURN_IF_ERROR(cuda::WaitUntilAttachable(*api, kStopWait));
  // The program would have spent the time to initialize the driver and finish its work anyway.
  setup.ns += NowNs() - loaded_ns;

  auto running = std::make_unique<Running>(*std::move(api), std::move(config), counters_forbidden);
  process.pid = getpid();
  process.current = running.get();
  const absl::Status status = running->Begin();
  running->session_.recorder().AddSetupTime(setup, "starting warpline");
  lock.unlock();
  if (status.ok()) return running;
  running->published_last_ = true;
  Retire(std::move(running));
  return status;
}

absl::Status Collector::Running::Begin() {
  cuda::Subscription& subscription = session_.subscription();
  const bool graphs_ran_unsampled = cuda::CountingGuard::Get().Unsubscribe();
  WARPLINE_RETURN_IF_ERROR(subscription.Subscribe(handler_));
  attached_ = true;  // Only now is it known that no other tool is using CUPTI.
  if (TheProcess().needs_finalize && (session_.traces() || graphs_ran_unsampled)) {
    subscription.Unsubscribe(After(kStopWait));
    session_.api().cuptiFinalize();
    TheProcess().needs_finalize = false;
    WARPLINE_RETURN_IF_ERROR(subscription.Subscribe(handler_));
  }
  RegisterForExit();
  ThreadLocks locks = session_.NewThreadLocks();
  WARPLINE_RETURN_IF_ERROR(session_.Begin(locks));
  if (session_.config().ledger != nullptr) {
    // The ledger counts only for a process that the sink has heard of, and this one may end at
    // once.
    publishing_thread_.Add([this] { Publish(Publication::Occasion::kPeriodic); });
    publishing_thread_.WaitUntilIdle(After(2 * kDrainInterval));
  }
  if (!session_.config().on_demand) BeginDraining();
  return absl::OkStatus();
}

// CUPTI's buffer holds only a second or two of samples, so all that can be slow is left to the
// publishing thread. While that is busy, facts wait in the Recorder.
void Collector::Running::Drain() try {
  ThreadLocks locks = session_.NewThreadLocks();
  session_.Drain(locks, After(kDrainInterval));
  if (!publishing_thread_.WaitUntilIdle(Clock::now())) return;
  publishing_thread_.Add([this] {
    session_.ReadClocks();
    Publish(Publication::Occasion::kPeriodic);
  });
} catch (const std::exception&) {
  // Memory has run out. The next drain tries again.
}

void Collector::Running::Publish(Publication::Occasion occasion) {
  // The sink may be writing to a file system that has stopped answering.
  const std::unique_lock lock(publishing_, After(std::chrono::seconds(30)));
  if (!lock || published_last_) return;
  recording::Recording facts = session_.TakeFacts(occasion);
  published_last_ =
      occasion == Publication::Occasion::kLast || facts.processes.begin()->second.info.complete;
  session_.config().sink(std::move(facts));
}

bool Collector::Running::StopThreads(Duration patience) {
  const Deadline deadline = After(patience);
  const bool drain_stopped = drain_thread_.Stop(deadline);
  return publishing_thread_.Stop(deadline) && drain_stopped;
}

void Collector::Running::Finish(Duration patience) {
  if (cuda::Subscription::InsideCall()) {
    // A signal handler has called exit, and this thread may hold any lock, ours or the driver's.
    // Our own threads get a moment to hand on what there is.
    if (session_.IsLive()) std::this_thread::sleep_for(3 * kDrainInterval);
    session_.EndAbruptly();
    // They must not call CUPTI after CUPTI's own handler for exit.
    StopThreads(4 * kDrainInterval);
    // The thread that reads the counters ends by itself, once it has finished its window.
    if (session_.config().reads_counters) std::this_thread::sleep_for(kDrainInterval);
    return;
  }
  ThreadLocks locks = session_.NewThreadLocks();
  session_.End(locks, patience);
  StopThreads(kStopWait);
  Publish(Publication::Occasion::kLast);
}

bool Collector::Running::StopAllThreads() {
  return StopThreads(kDrainInterval) && session_.StopThreads(After(kStopWait));
}

bool Collector::Running::Detach(absl::FunctionRef<bool()> program_is_held) {
  ThreadLocks locks = session_.NewThreadLocks();
  if (!StopAllThreads() || !session_.Release(locks, kDrainInterval)) return false;
  const cuda::Api& api = session_.api();
  const bool alone = !session_.config().on_demand && !cuda::Subscription::HeardOtherThreads();
  if (!session_.subscription().Unsubscribe(After(kStopWait))) return false;
  // If CUPTI has left, the guard attaches it anew, which would wait for an endless kernel too.
  if (session_.phase() == Phase::kAbandoned && cuda::CountingGuard::Get().IsNeeded() &&
      !cuda::WaitUntilAttachable(api, kStopWait).ok()) {
    return false;
  }
  const bool guarded = cuda::CountingGuard::Get().Subscribe();
  if (attached_) {
    // Finalizing takes CUPTI's hooks out and lets other tools trace. It may wait for the device, so
    // where a persistent kernel could be running, it is left until a later collection needs it.
    const bool finalize =
        !guarded && (program_is_held() || (alone && !session_.registry().captures.any() &&
                                           cuda::WaitUntilAttachable(api, kDrainInterval).ok()));
    if (finalize) api.cuptiFinalize();
    TheProcess().needs_finalize = !finalize;
  }
  session_.MarkDetached();
  return true;
}

bool Collector::Running::DetachFromHeldProgram(absl::FunctionRef<bool()> is_still_held) {
  Process& process = TheProcess();
  const std::unique_lock lock(process.mutex, After(kExitWait));
  if (!lock || process.exiting || !Detach(is_still_held)) return false;
  process.current = nullptr;
  return detached_ = true;
}

bool Collector::Running::Retire(std::unique_ptr<Running> running) {
  if (running->detached_) return true;
  Process& process = TheProcess();
  Running* const kept = running.release();
  if (kept->inherited()) return false;
  const std::unique_lock lock(process.mutex, After(kStopWait));
  if (!lock) return false;
  // After the handlers for exit, CUPTI and the driver may be gone already.
  const bool exiting = process.exiting;
  if (!exiting) kept->Finish(kStopWait);
  process.current = nullptr;
  if (!exiting && kept->Detach()) {
    delete kept;
    return !process.needs_finalize;
  }
  process.lingering = kept;
  return false;
}

absl::StatusOr<std::unique_ptr<Collector>> Collector::Start(Config config) {
  const bool forbidden = cuda::CountersAreForbidden();
  auto running = Running::Start(config, forbidden);
  if (!running.ok() && !forbidden && cuda::ToProblem(running.status()).code == "no_permission") {
    running = Running::Start(std::move(config), true);
  }
  if (!running.ok()) return running.status();
  return std::unique_ptr<Collector>(new Collector(*std::move(running)));
}

Collector::Collector(std::unique_ptr<Running> running) : running_(std::move(running)) {}

Collector::~Collector() {
  if (running_ != nullptr) Running::Retire(std::move(running_));
}

bool Collector::Detach(std::unique_ptr<Collector> collector) {
  return Running::Retire(std::move(collector->running_));
}

void Collector::EnableIn(std::span<const CUcontext> contexts) {
  ThreadLocks locks = running_->session().NewThreadLocks();
  running_->session().EnableIn(locks, contexts);
}

void Collector::StartIn(std::span<const CUcontext> contexts) {
  ThreadLocks locks = running_->session().NewThreadLocks();
  running_->session().StartIn(locks, contexts);
  running_->BeginDraining();
}

bool Collector::StopThreads() { return running_->StopAllThreads(); }

bool Collector::DetachFromHeldProgram(absl::FunctionRef<bool()> is_still_held) {
  return running_->DetachFromHeldProgram(is_still_held);
}

bool Collector::abandoned() const { return running_->session().phase() == Phase::kAbandoned; }

bool Collector::inherited() const { return running_->inherited(); }

void Collector::Flush() {
  if (inherited()) return;
  ThreadLocks locks = running_->session().NewThreadLocks();
  running_->session().Flush(locks, [](const Context& /*context*/) { return true; });
  running_->Publish(Publication::Occasion::kFlush);
}

void Collector::Finish() {
  // A live server has been paused for this already, unless its GPU would not fall idle.
  constexpr auto kOnDemandWait = std::chrono::milliseconds(50);
  if (inherited()) return;
  running_->Finish(running_->session().config().on_demand ? Duration(kOnDemandWait)
                                                          : Running::kStopWait);
}

void Collector::Resume() {
  ThreadLocks locks = running_->session().NewThreadLocks();
  if (!inherited()) running_->session().Resume(locks);
}

void Collector::Pause() {
  ThreadLocks locks = running_->session().NewThreadLocks();
  if (!inherited()) running_->session().Pause(locks);
}

}  // namespace warpline::sampling
