#ifndef WARPLINE_SAMPLING_SOURCES_PC_SAMPLES_H_
#define WARPLINE_SAMPLING_SOURCES_PC_SAMPLES_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <set>

#include "absl/status/status.h"
#include "base/early_load.h"
#include "base/mutex.h"
#include "cuda/device.h"
#include "cuda/gpu_claim.h"
#include "cuda/pc_sampler.h"
#include "sampling/source.h"

namespace warpline::sampling {

// Samples the program counters of warps, and owns the state of sampling in each context. Every mode
// has this source, since the hardware counts only where sampling is enabled.
//
// Once sampling is enabled, CUPTI keeps other processes off that GPU. So it is enabled at a
// context's first launch, or ahead of that only for as long as nobody else wants the GPU. It starts
// and stops only on an idle device, with the gate closed.
class PcSamples final : public Source {
 public:
  static constexpr uint32_t kKind = kPcSamples;
  static constexpr uint32_t kConflicts = 0;

  // With `counters_forbidden`, CUPTI is never asked for the counters, and each context fails.
  PcSamples(const SourceEnvironment& environment, bool counters_forbidden);

  // These give up at a deadline, which leaves the context as it was.
  void Enable(ThreadLocks& locks, Context& context);
  void StartIn(ThreadLocks& locks, Context& context);
  // Starts sampling in a new context, if the GPU is free, so that the 0.1 s which that takes are
  // not in the first launch, where the program may have a timer running.
  void StartAhead(ThreadLocks& locks, Context& context);
  // Undoes that if the context has had no launch, and another process waits for the GPU.
  void GiveWayIfWanted(ThreadLocks& locks, Deadline deadline);
  // Asks whether another tool has the counters, in which case CUPTI detaches. It takes 0.1 s.
  void TryCounters(ThreadLocks& locks, Context& context);

  // Waits for an idle device, stops, and reads all samples. If the device stays busy, sampling goes
  // on and the result is false.
  bool StopIn(const Exclusive& exclusive, Context& context, Deadline deadline);

  // For a caller that knows the device to be idle. The first does nothing in a pause, or after the
  // end.
  void StartOnIdleDevice(const Exclusive& exclusive, Context& context);
  void StopOnIdleDevice(const Exclusive& exclusive, Context& context);

  // Has CUPTI name the samples in separately compiled functions, for modules that are loaded from
  // now on where sampling is enabled. That slows every launch, so it is only for programs that have
  // such functions.
  void ExpectCallees(ThreadLocks& locks);
  bool expects_callees() const { return expects_callees_.load(std::memory_order_relaxed); }

  // Why the state of sampling in `context` is kFailed.
  absl::Status FailureOf(const Control& control, const Context& context) const;

  // CUPTI has detached, and taken all sampling with it.
  void Abandon(const Control& control);
  // The driver is destroying `context`. `control` is null if CUPTI must not be called.
  void Forget(const Control* control, Context& context);

  // Reads the clocks of the GPUs that the last drain found busy. The first call loads NVML, which
  // is slow, so this is for the publishing thread alone.
  void ReadClocks();

  void Stop(const Control& control, const Exclusive* exclusive, Deadline deadline) override;
  void ReleaseContext(const Exclusive& exclusive, Context& context, Deadline deadline) override;
  void Drain(const Control& control) override;
  void BeforeCall(ProgramCall& call) override;
  void AfterCall(ProgramCall& call) override;

 private:
  struct Sampler {
    std::unique_ptr<cuda::PcSampler> cupti;  // Null while sampling is disabled.
    uint32_t period = 0;                     // 0 until sampling is first enabled.
    bool tried_counters = false;
    bool names_callees = false;
    absl::Status failure;
  };
  struct InContext {
    InContext(const cuda::Api& /*api*/, const Context& /*context*/) {}

    Guarded<Sampler, Control> sampler;
    // After a wait in vain, there is no other until these times, so that waits stay a small share
    // of the run. A glance is a very short wait.
    std::atomic<uint64_t> next_wait_ns = 0;
    std::atomic<uint64_t> next_glance_ns = 0;
  };

  Sampler& SamplerOf(const Control& control, const Context& context) const {
    return slot_.Of(context).sampler.Get(control);
  }
  bool ClaimGpu(const Control& control, const Context& context, Duration patience);
  // Stops and disables sampling, if the context falls idle. Returns whether it did.
  bool GiveUp(const Exclusive& exclusive, Context& context, Deadline deadline);
  // Returns false if sampling stays with another context of the same GPU.
  bool MakeRoomFor(const Exclusive& exclusive, const Context& context);
  std::shared_ptr<cuda::GpuClaim> ClaimOnGpuOf(const Context& context);  // May be null.
  void TryCountersWithin(ThreadLocks& locks, Context& context, Duration patience);
  void DropClaim(const Context& context);
  void EnableNow(const Exclusive& exclusive, Context& context);
  void StartWhenIdle(const Exclusive& exclusive, Context& context, Deadline deadline);
  void RecoverFromOverflow(const Exclusive& exclusive, Context& context);
  void NameCallees(const Control& control, const Context& context);
  absl::Status Disable(const Control& control, const Context& context);
  void Fail(const Control& control, Context& context, const absl::Status& error);
  // Returns the SM cycles that the samples stand for.
  uint64_t ReadSamples(const Control& control, Context& context);

  const SourceEnvironment environment_;
  const cuda::Api& api_;
  Contexts& contexts_;
  Recorder& recorder_;
  const bool counters_forbidden_;
  const ContextSlot<InContext> slot_;
  std::atomic<bool> expects_callees_;
  std::atomic<bool> tried_ahead_ = false;
  std::atomic<Context*> started_ahead_ = nullptr;
  std::atomic<uint64_t> next_change_ns_ = 0;  // Of the context that is sampled on a GPU.
  EarlyLoad early_load_;
  std::atomic<const ProgramCall*> call_that_loads_early_ = nullptr;
  std::atomic<bool> early_load_begun_ = false;
  cuda::SmClock clock_;
  Mutex mutex_;
  std::set<uint32_t> busy_gpus_ ABSL_GUARDED_BY(mutex_);
  // The contexts on one GPU share a claim.
  std::map<const Context*, std::shared_ptr<cuda::GpuClaim>> claims_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_PC_SAMPLES_H_
