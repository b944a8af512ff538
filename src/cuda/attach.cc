#include "cuda/attach.h"

#include <dlfcn.h>

#include "cuda/errors.h"
#include "cuda/idle_probe.h"
#include "cuda/own_calls.h"

namespace warpline::cuda {
namespace {

absl::Status WaitForContext(const Api& api, CUcontext context, Deadline deadline) {
  const OwnCalls own(api, context);
  // Asking about the default streams is harmless, and the legacy one answers for all blocking ones.
  for (CUstream stream : {CU_STREAM_LEGACY, CU_STREAM_PER_THREAD}) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (api.cuStreamIsCapturing(stream, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
        status != CU_STREAM_CAPTURE_STATUS_NONE) {
      return Error("stream_capture",
                   "Profiling cannot begin while a stream is being captured. Call Start before the "
                   "capture begins or after it ends.");
    }
  }
  IdleProbe probe(api, context);
  const Idleness idleness = probe.Wait(deadline);
  probe.Release();
  if (probe.met_capture()) {
    return Error(
        "stream_capture",
        "Profiling cannot begin while a stream is being captured, and finding that out has "
        "invalidated the capture. Call Start before the capture begins or after it ends.");
  }
  if (idleness != Idleness::kBusy) return absl::OkStatus();
  return Error(
      "gpu_busy",
      "Profiling can begin only on an idle GPU, and this one stayed busy. Call Start before "
      "launching a kernel that keeps running, or use `warpline run`.");
}

}  // namespace

absl::Status InitializeDriver() {
  const absl::StatusOr<Api> api = LoadDriver();
  return api.ok() ? WARPLINE_CALL(*api, cuInit, 0) : api.status();
}

absl::Status LoadCuptiAhead() {
  const absl::StatusOr<Api> api = LoadCudaApi();
  if (!api.ok()) return api.status();
  const std::filesystem::path library = SamplingLibraryOf(*api);
  if (dlopen(library.filename().c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr)
    dlopen(library.c_str(), RTLD_LAZY | RTLD_NODELETE);
  return absl::OkStatus();
}

bool ConnectNvtxToCupti(void* get_export_table) {
  const absl::StatusOr<Api> api = LoadCudaApi();
  if (!api.ok()) return false;
  const auto connect =
      reinterpret_cast<int (*)(void*)>(dlsym(api->cupti_library, "InitializeInjectionNvtx2"));
  return connect != nullptr && connect(get_export_table) != 0;
}

absl::Status WaitUntilAttachable(const Api& api, Duration patience) {
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api, cuInit, 0));
  int gpus = 0;
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api, cuDeviceGetCount, &gpus));
  const Deadline deadline = After(patience);
  CUcontext current = LiveCurrentContext(api);
  if (current != nullptr) WARPLINE_RETURN_IF_ERROR(WaitForContext(api, current, deadline));
  for (CUdevice gpu = 0; gpu < gpus; ++gpu) {
    CUcontext primary = RetainIfActive(api, gpu);
    if (primary == nullptr) continue;
    absl::Status waited =
        primary == current ? absl::OkStatus() : WaitForContext(api, primary, deadline);
    api.cuDevicePrimaryCtxRelease(gpu);
    if (!waited.ok()) return waited;
  }
  return absl::OkStatus();
}

absl::Status ResetCupti(Duration patience) {
  const absl::StatusOr<Api> api = LoadCudaApi();
  if (!api.ok()) return api.status();
  WARPLINE_RETURN_IF_ERROR(WaitUntilAttachable(*api, patience));
  return Explain(*api, api->cuptiFinalize(), "cuptiFinalize");
}

}  // namespace warpline::cuda
