#ifndef WARPLINE_SAMPLING_CONTEXTS_H_
#define WARPLINE_SAMPLING_CONTEXTS_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "sampling/captures.h"
#include "sampling/cuda_api.h"
#include "sampling/facts.h"
#include "sampling/gpu_claim.h"
#include "sampling/idle_probe.h"
#include "sampling/kernel_table.h"
#include "sampling/launch_timer.h"
#include "sampling/locks.h"
#include "sampling/pc_sampler.h"
#include "sampling/sass_counter.h"

namespace warpline::sampling {

// One CUDA context. It lives as long as the collection. Its plain fields are under control, and its
// state changes between sampling and not only with the gate closed.
struct Context {
  enum class State : uint8_t {
    kNew,      // Sampling is not enabled.
    kStopped,  // It is enabled.
    kSampling,
    kUnwanted,    // It could not be stopped, so its samples are thrown away.
    kCounting,    // A counting window is open.
    kOverflowed,  // It yields nothing until it is enabled anew.
    kFailed,      // For good; `failure` says why.
    kGone,        // Destroyed, or given back.
  };

  Context(const CudaApi& api, CUcontext handle, uint32_t gpu)
      : handle(handle), gpu(gpu), idle(api, handle), timer(api), counter(api, handle, gpu) {}

  const CUcontext handle;
  const uint32_t gpu;
  std::atomic<State> state = State::kNew;
  std::atomic<bool> used = true;          // False from its creation to its first launch or start.
  std::atomic<uint64_t> next_try_ns = 0;  // After a wait in vain, so that waits stay a small share.
  std::atomic<uint64_t> next_glance_ns = 0;
  std::atomic<uint64_t> next_count_ns = 0;  // The same for counting.
  std::atomic<uint64_t> next_pin_ns = 0;    // And for pinning the memory that input is copied to.
  std::atomic<const void*> first_stream = nullptr;  // That was given a kernel or a graph.
  std::atomic<bool> several_streams = false;
  bool tried = false;  // By TryCounters.
  bool names_callees = false;
  uint32_t period = 0;
  uint32_t default_period = 0;
  absl::Status failure;
  std::shared_ptr<GpuClaim> claim;  // While sampling is enabled.
  std::unique_ptr<PcSampler> sampler;
  IdleProbe idle;
  LaunchTimer timer;
  SassCounter counter;
};

// Enables, starts, reads and stops sampling in the program's contexts.
class Contexts {
 public:
  struct Parts {
    const CudaApi& api;
    const Captures& captures;
    KernelTable& kernels;
    Facts& facts;
    uint32_t period;          // 0 for each GPU's default.
    bool counters_forbidden;  // So CUPTI is not asked for them.
    // Called once CUPTI has set itself up, when it may have registered handlers for exit.
    std::function<void()> on_enabled;
    std::function<void(const Context&)> on_new;
    std::function<void(bool begins)> on_wait;  // Around each wait for an idle device.
    std::function<void()> on_error;            // Of CUPTI's, under control.
  };
  explicit Contexts(Parts parts) : parts_(std::move(parts)) {}

  // Null if the driver does not know `handle`.
  Context* Get(CUcontext handle) {
    Context* last = last_.load(std::memory_order_acquire);
    if (last != nullptr && last->handle == handle && last->state != Context::State::kGone) {
      return last;
    }
    return FindOrAdd(handle);
  }
  Context* Find(CUcontext handle);
  std::vector<Context*> All();

  // Enabling is left until a launch: from then on CUPTI keeps other processes off the GPU.
  // These two take and release the locks. They may give up, which leaves the state as it was.
  void Enable(Hold& hold, Context& context);
  void Start(Hold& hold, Context& context);

  // Has CUPTI name the samples of separately compiled functions, in the modules that are loaded
  // from now on where sampling is enabled. That slows every launch, so it is for the programs that
  // have such functions. Takes and releases control.
  void ExpectCallees(Hold& hold);
  bool expects_callees() const { return expects_callees_.load(std::memory_order_relaxed); }

  // Asks whether another tool has the counters, in which case CUPTI detaches. It takes 0.1 s.
  void TryCounters(Hold& hold, Context& context);

  // With the gate closed: waits for an idle device. While a stream is being captured it cannot.
  Idleness WaitForIdle(Context& context, Deadline deadline) const;

  // With the gate closed: waits for an idle device, stops, and reads all samples. If the device
  // stays busy, sampling goes on and the result is false.
  bool Settle(Context& context, Deadline deadline);

  // With the gate closed and the device idle.
  void StopIdle(Context& context);
  void StartIdle(Context& context);

  // Under control: takes the samples and readings that are ready. Gives the number of samples.
  uint64_t Drain(Context& context);

  // With the gate closed: gives back all that we hold in a context that is not sampling.
  void Release(Context& context);

  // Under control: records an error of CUPTI's.
  void Report(const absl::Status& error) const;

  // From the driver's callback. `controlled` is whether this thread has control.
  void OnDestroyed(Context& context, bool controlled);

 private:
  Context* FindOrAdd(CUcontext handle);
  bool Claim(Context& context, Deadline deadline);
  void EnableExclusively(Context& context);
  void StartExclusively(Context& context, Deadline deadline);
  void NameCallees(Context& context) const;
  absl::Status Disable(Context& context) const;
  void Fail(Context& context, const absl::Status& error) const;

  Parts parts_;
  std::atomic<Context*> last_ = nullptr;
  std::atomic<bool> expects_callees_ = false;
  std::mutex mutex_;
  std::deque<Context> contexts_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CONTEXTS_H_
