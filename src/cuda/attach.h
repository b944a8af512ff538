#ifndef WARPLINE_CUDA_ATTACH_H_
#define WARPLINE_CUDA_ATTACH_H_

#include "absl/status/status.h"
#include "base/clock.h"

namespace warpline::cuda {

struct Api;

// Calls cuInit.
absl::Status InitializeDriver();

// Loads CUPTI, and the slow library that it loads for sampling, without attaching it.
absl::Status LoadCuptiAhead();

// Hands NVTX's ranges to CUPTI, given the argument of NVTX's call to its injection library.
bool ConnectNvtxToCupti(void* get_export_table);

// Readies a running program for CUPTI to attach to it. Attaching waits for the device and holds up
// other threads' calls meanwhile, which hangs a program with a persistent kernel. So this waits,
// for a bounded time, until the current context and the primary ones are idle, and fails if they
// are not.
absl::Status WaitUntilAttachable(const Api& api, Duration patience);

// Takes CUPTI out of the process once the GPU is idle, and so ends another tool's subscription.
// That tool must have finished, and must never use its subscriber's handle again.
absl::Status ResetCupti(Duration patience);

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_ATTACH_H_
