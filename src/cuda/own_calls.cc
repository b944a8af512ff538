#include "cuda/own_calls.h"

namespace warpline::cuda {

OwnCalls::OwnCalls(const Api& api, CUcontext context) : api_(api) {
  if (depth_++ == 0) exchanged_ = api_.cuThreadExchangeStreamCaptureMode(&mode_) == CUDA_SUCCESS;
  pushed_ = context != nullptr && api_.cuCtxPushCurrent(context) == CUDA_SUCCESS;
}

OwnCalls::~OwnCalls() {
  CUcontext popped = nullptr;
  if (pushed_) api_.cuCtxPopCurrent(&popped);
  if (exchanged_) api_.cuThreadExchangeStreamCaptureMode(&mode_);
  --depth_;
}

CUfunction FunctionOf(const Api& api, CUfunction handle) {
  const OwnCalls own(api);
  CUfunction function = nullptr;
  const CUresult result = api.cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(handle));
  return result == CUDA_SUCCESS ? function : handle;
}

CUcontext RetainIfActive(const Api& api, CUdevice gpu) {
  unsigned flags = 0;
  int active = 0;
  CUcontext primary = nullptr;
  const bool retained = api.cuDevicePrimaryCtxGetState(gpu, &flags, &active) == CUDA_SUCCESS &&
                        active != 0 && api.cuDevicePrimaryCtxRetain(&primary, gpu) == CUDA_SUCCESS;
  return retained ? primary : nullptr;
}

CUcontext LiveCurrentContext(const Api& api) {
  const OwnCalls own(api);
  CUcontext current = nullptr;
  api.cuCtxGetCurrent(&current);
  // After cudaDeviceReset a context stays current, and even names its GPU.
  CUevent probe = nullptr;
  if (current == nullptr || api.cuEventCreate(&probe, 0) != CUDA_SUCCESS) return nullptr;
  api.cuEventDestroy(probe);
  return current;
}

}  // namespace warpline::cuda
