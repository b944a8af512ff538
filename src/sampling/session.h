#ifndef WARPLINE_SAMPLING_SESSION_H_
#define WARPLINE_SAMPLING_SESSION_H_

#include <atomic>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "cuda/api.h"
#include "cuda/subscription.h"
#include "recording/recording.h"
#include "sampling/config.h"
#include "sampling/locks.h"
#include "sampling/modes.h"
#include "sampling/phase.h"
#include "sampling/recorder.h"
#include "sampling/registry/registry.h"
#include "sampling/selector.h"
#include "sampling/source.h"

namespace warpline::sampling {

// One collection. It makes every change of phase, and takes its sources through their steps.
// CallHandler drives it from the program's calls, and Collector from outside.
//
// Safe for any thread. A function that is given a ThreadLocks may wait for the locks and for the
// GPU, always with a deadline, and leaves the locks as it found them.
class Session final : public Supervisor {
 public:
  // What outlives the sessions of a process.
  struct Process {
    PhaseMachine& phase;
    void (*keep_exit_handler_first)();
  };

  Session(cuda::Api api, Config config, bool counters_forbidden, Process process);

  // The changes of phase, in their usual order.

  // Begins to listen, once the subscription delivers the program's calls. Unless the start is
  // manual or waits for a certain launch, it also begins to collect. Fails if the program's current
  // context cannot be sampled and nothing else can be collected there.
  absl::Status Begin(ThreadLocks& locks);
  // Switches on what must precede sampling. Until then the program pays for callbacks alone.
  void Prepare(ThreadLocks& locks);
  // As in Collector.
  void EnableIn(ThreadLocks& locks, std::span<const CUcontext> contexts);
  void StartIn(ThreadLocks& locks, std::span<const CUcontext> contexts);
  // While collection is paused, the session listens but records nothing.
  void Resume(ThreadLocks& locks);
  void Pause(ThreadLocks& locks);
  // Ends collection. A second caller returns when the first has.
  void End(ThreadLocks& locks, Duration patience);
  // Ends it without taking a lock or stopping a source. This is for a signal handler, whose thread
  // may hold any lock.
  void EndAbruptly();
  // After End: ends the sources' threads, and gives back what they hold of CUPTI and the driver.
  // Each returns false if a thread or the device is still busy.
  bool StopThreads(Deadline deadline);
  bool Release(ThreadLocks& locks, Duration patience);
  // After Release and the end of the subscription: makes way for another session.
  void MarkDetached() { phase_.MoveTo(Phase::kDetached); }

  // The flow of facts.

  // Moves what is ready into the Recorder, and gives way to a process that wants an unused GPU. It
  // is all that the drain thread does.
  void Drain(ThreadLocks& locks, Deadline deadline);
  // Waits for the GPU, stops sampling in the contexts that `chosen` accepts, and drains. Sampling
  // starts again at the next launch.
  void Flush(ThreadLocks& locks, absl::FunctionRef<bool(const Context&)> chosen);
  // Returns the facts since the last call. It can be slow, and is for one thread at a time.
  recording::Recording TakeFacts(Publication::Occasion occasion);
  // For the publishing thread.
  void ReadClocks() { mode_.samples().ReadClocks(); }

  // The program's calls.

  // Whether every launch is wanted, and nothing is going on that a launch must take part in.
  bool IsSteady() const {
    return phase() == Phase::kCollecting && selector_.admits_all() && !registry_.captures.any();
  }
  // Decides whether a launch with this many matching kernels is wanted, and says so in
  // `submission`. For one that is, sampling has then been started if it could be. Returns whether
  // it is the last one.
  bool Admit(ThreadLocks& locks, Submission& submission, uint64_t matching_kernels);
  // A trace begins only once the program has a context. This precedes each call that is made in
  // one.
  void NoteCallInContext(ThreadLocks& locks);
  // These precede a call that hands the driver an image of code, and one that may load such code.
  void BeforeImage(ThreadLocks& locks, const void* image);
  void BeforeLoadingCode(ThreadLocks& locks, CUcontext handle);
  // This precedes the making of a conditional node, and so the loading of its kernels.
  void BeforeConditionalGraph(ThreadLocks& locks, CUcontext handle);
  // Where any launch would start sampling, this does the slow part of that now.
  void AfterContextCreation(ThreadLocks& locks, Context& context);
  // From inside the driver. `control` is null unless this thread has it.
  void OnContextDestroyed(const Control* control, CUcontext handle);

  Phase phase() const { return phase_.get(); }
  bool IsLive() const override { return sampling::IsLive(phase()); }
  bool WantsFacts() const override { return IsLive() && !selector_.paused(); }
  bool traces() const { return mode_.Has(kTrace); }

  const cuda::Api& api() const { return api_; }
  const Config& config() const { return config_; }
  std::span<Source* const> sources() const { return mode_.sources(); }
  Registry& registry() { return registry_; }
  Recorder& recorder() { return recorder_; }
  cuda::Subscription& subscription() { return subscription_; }
  // Returns the locks of a thread that holds none yet.
  ThreadLocks NewThreadLocks() { return ThreadLocks(locks_); }

 private:
  void ReportCuptiError(const Control& control, const absl::Status& error) override;
  bool HearsCalls() override { return subscription_.IsAlive(); }
  void KeepExitHandlerFirst() override { keep_exit_handler_first_(); }

  bool IsPrepared() const { return phase() == Phase::kPrepared || phase() == Phase::kCollecting; }
  // Calls `step` with each source, until CUPTI detaches.
  void ForEachSource(absl::FunctionRef<void(Source&)> step);
  void BeginUnlessWaiting(ThreadLocks& locks);
  absl::Status BeginInCurrentContext(ThreadLocks& locks);
  void InEach(std::span<const CUcontext> handles, absl::FunctionRef<void(Context&)> step);
  void BeginCollecting(ThreadLocks& locks);
  void CollectIn(ThreadLocks& locks, Context& context);
  void MarkEnd();
  void StopSources(ThreadLocks& locks, Duration patience);
  bool ReleaseContext(const Exclusive& exclusive, Context& context, Deadline deadline);
  void CheckCupti(const Control& control);
  void AbandonIfDetached(const Control& control);

  const cuda::Api api_;
  const Config config_;
  const bool counters_forbidden_;
  PhaseMachine& phase_;
  void (*const keep_exit_handler_first_)();
  Locks locks_;
  TimedMutex ending_;  // Held for all of End.
  std::atomic<bool> released_ = false;
  Recorder recorder_;
  Selector selector_;
  Registry registry_;
  cuda::Subscription subscription_;
  Mode mode_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SESSION_H_
