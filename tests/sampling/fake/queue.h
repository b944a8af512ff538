// The simulated GPUs: streams of work that runs in real time. All of this needs the mutex.

#ifndef WARPLINE_TESTS_SAMPLING_FAKE_QUEUE_H_
#define WARPLINE_TESTS_SAMPLING_FAKE_QUEUE_H_

#include "tests/sampling/fake/call.h"

namespace fake_cuda {

// When the first work of a stream starts, or kNever if that is not known yet.
uint64_t StartOfFirst(const CUstream_st& stream);
// Ends all work whose time has come.
void Advance();
// Lets the kernels end that are no longer held.
void ReleaseWork();

CUstream AddStream(CUcontext context, bool blocking);
// The stream that a handle means in `call`, the default ones included.
CUstream StreamOf(const Call& call, CUstream handle);

std::shared_ptr<const Work> Submit(CUstream stream, Work work);
CUresult SubmitKernel(const Call& call, CUstream stream, const CUDA_KERNEL_NODE_PARAMS& launch,
                      const CUgraphExec_st* graph = nullptr);

bool Busy(CUcontext context);
// For a call of CUPTI's that waits for the device, or makes later work wait.
void RequireIdle(const char* call, CUcontext context);
// A wait of the program's own, without the mutex.
void WaitUntil(const Call& call, FunctionRef<bool()> done);

// Invalidates the captures in `context` that `affected` accepts. True if there were any.
bool HarmCaptures(std::string_view call, CUcontext context,
                  FunctionRef<bool(const CUstream_st&)> affected);
inline bool HarmCaptures(std::string_view call, CUcontext context) {
  return HarmCaptures(call, context, [](const CUstream_st&) { return true; });
}

// The CUfunction of a CUfunction or a CUkernel, whose module is loaded if need be.
CUfunction LoadedFunction(CUcontext context, CUfunction handle);
void UnloadModulesOf(CUcontext context);
// The sizes of a kernel's parameters. Each lies at a multiple of 8 bytes.
std::vector<size_t> ParameterSizes(std::string_view kernel);

CUdeviceptr Allocate(CUcontext context, size_t bytes, Allocation::Kind kind);
void WriteMemory(CUdeviceptr address, std::string_view bytes);

}  // namespace fake_cuda

#endif  // WARPLINE_TESTS_SAMPLING_FAKE_QUEUE_H_
