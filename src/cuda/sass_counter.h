#ifndef WARPLINE_CUDA_SASS_COUNTER_H_
#define WARPLINE_CUDA_SASS_COUNTER_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "cuda/api.h"
#include "recording/recording.h"

namespace warpline::cuda {

// CUPTI's SASS metrics for one context: kernels launched between Open and Close are instrumented.
// PC sampling must be enabled, or only the first kernel is counted, and it must be stopped.
// For one thread at a time.
class SassCounter {
 public:
  SassCounter(const Api& api, CUcontext context, uint32_t gpu)
      : api_(api), context_(context), gpu_(gpu) {}

  // CUPTI instruments each kernel at its launch, which then waits for all that are running. With
  // `instrument_all` it does them all now, which takes seconds where libraries are loaded.
  absl::Status Open(bool instrument_all);

  // The counts since Open, in the cubin of `kernel`. Read and Close both block until the kernels
  // that were launched have ended.
  absl::StatusOr<recording::CountedLaunch> Read(const recording::FunctionKey& kernel);
  absl::Status Close();

 private:
  absl::Status Configure();

  const Api& api_;
  CUcontext context_;
  uint32_t gpu_;
  std::map<uint64_t, std::string> metrics_;  // By CUPTI's id; empty until configured.
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_SASS_COUNTER_H_
