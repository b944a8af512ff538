// How the driver's half of the fake tells CUPTI's half what happens. All of this needs the mutex.

#ifndef WARPLINE_TESTS_SAMPLING_FAKE_TOOLS_H_
#define WARPLINE_TESTS_SAMPLING_FAKE_TOOLS_H_

#include "tests/sampling/fake/call.h"

namespace fake_cuda {

// For work that has ended.
void YieldSamples(CUcontext context, const Work& work);
void YieldCounts(CUcontext context, const Work& work);
void YieldPmCounts(CUcontext context, const Work& work);
void TraceWork(const CUstream_st& stream, const Work& work);

void TraceCall(CUpti_ActivityKind kind, CUpti_CallbackId id, uint32_t correlation,
               uint64_t start_ns);
void TraceEvent(const Call& call, CUstream stream, CUevent event);
// `stream` and `event` may be null.
void TraceSync(const Call& call, CUpti_ActivitySynchronizationType type, CUstream stream,
               CUevent event, uint64_t start_ns);

// A time as CUPTI gives it.
uint64_t Timestamp(uint64_t ns);

inline uint64_t BlocksOf(const CUDA_KERNEL_NODE_PARAMS& launch) {
  return uint64_t{launch.gridDimX} * launch.gridDimY * launch.gridDimZ;
}

}  // namespace fake_cuda

#endif  // WARPLINE_TESTS_SAMPLING_FAKE_TOOLS_H_
