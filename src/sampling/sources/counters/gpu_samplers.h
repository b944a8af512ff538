#ifndef WARPLINE_SAMPLING_SOURCES_COUNTERS_GPU_SAMPLERS_H_
#define WARPLINE_SAMPLING_SOURCES_COUNTERS_GPU_SAMPLERS_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/mutex.h"
#include "cuda/gpu_claim.h"
#include "cuda/pm_sampler.h"
#include "sampling/source.h"
#include "sampling/sources/counters/work_trace.h"

namespace warpline::sampling {

// Owns the PM sampler of each GPU. A GPU gets one at its first wanted launch, and another after an
// overflow or a reset. That happens on an idle device with the gate closed, so that the trace,
// which begins with the first sampler, lacks no work that is still running.
class GpuSamplers {
 public:
  GpuSamplers(const SourceEnvironment& environment, WorkTrace& trace)
      : environment_(environment), api_(environment.api), trace_(trace) {}

  // Returns whether the context's GPU has a sampler, which it tries to give it if not.
  bool EnableFor(ThreadLocks& locks, const Context& context);

  // Samples all GPUs while `window` runs, and returns the samples by GPU.
  std::map<uint32_t, std::vector<cuda::PmSample>> SampleWindow(const Control& control,
                                                               absl::FunctionRef<void()> window);

  // Whether all work on `gpu` has ended by the deadline.
  bool IsIdle(const Exclusive& exclusive, uint32_t gpu, Deadline deadline);
  // The GPUs that have a sampler.
  std::vector<uint32_t> Sampled();

  void Release(const Exclusive& exclusive);

 private:
  struct Held {
    std::shared_ptr<cuda::GpuClaim> claim;
    std::unique_ptr<cuda::PmSampler> sampler;  // It stays after an error, until it is replaced.
    int errors = 0;
  };
  struct Gpu {
    // Whether the sampler can be used. It may not outlive the context in which it was enabled.
    bool works() const {
      const Context* const context = enabled_in;
      return context != nullptr && !context->gone();
    }

    std::atomic<const Context*> enabled_in = nullptr;
    std::atomic<uint64_t> next_try_ns = 0;
    Guarded<Held, Control> held;
  };

  Gpu& GpuOf(uint32_t ordinal);
  absl::Status Enable(const Exclusive& exclusive, const Context& context, Held& held);
  void NoteError(const Control& control, Gpu& gpu, const absl::Status& error);
  void GiveUp(Gpu& gpu, const absl::Status& why);

  const SourceEnvironment environment_;
  const cuda::Api& api_;
  WorkTrace& trace_;
  Mutex mutex_;
  std::map<uint32_t, Gpu> gpus_ ABSL_GUARDED_BY(mutex_);  // No entry is ever removed.
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_COUNTERS_GPU_SAMPLERS_H_
