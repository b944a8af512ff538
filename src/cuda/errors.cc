#include "cuda/errors.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace warpline::cuda {
namespace {

constexpr char kCodePayload[] = "warpline/code";

absl::Status Unsupported(const char* what, const char* remedy) {
  return Error("gpu_not_supported",
               absl::StrCat("CUPTI cannot sample this GPU: ", what, ". ", remedy, "."));
}

}  // namespace

absl::Status Error(const std::string& code, const std::string& message) {
  absl::Status status = absl::FailedPreconditionError(message);
  status.SetPayload(kCodePayload, absl::Cord(code));
  return status;
}

recording::Problem ToProblem(const absl::Status& error) {
  return {std::string(error.GetPayload(kCodePayload).value_or(absl::Cord("failed"))),
          absl::StrCat(error.message())};
}

absl::Status Explain(const Api& api, CUptiResult result, const char* call) {
  if (result == CUPTI_SUCCESS) return absl::OkStatus();
  const std::string cupti =
      absl::StrCat("CUPTI ", CuptiVersionText(api.cupti_version), " (", api.cupti_path, ")");
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return Error(
          "no_permission",
          "The GPU's performance counters are restricted to administrators, so it was not sampled. "
          "Load the nvidia kernel module with NVreg_RestrictProfilingToAdminUsers=0, or run as "
          "root "
          "(in a container, with --cap-add SYS_ADMIN).");
    case CUPTI_ERROR_HARDWARE_BUSY:
      return Error("counters_busy",
                   "The GPU's performance counters are in use, so it was not sampled. Only one "
                   "process at a time can sample a GPU: let the other finish, or pause DCGM with "
                   "`dcgmi profile --pause`.");
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      return Error("another_subscriber",
                   "Another tool in this process holds CUPTI, such as torch.profiler, Nsight or "
                   "cuda-gdb. Run one at a time.");
    case CUPTI_ERROR_NOT_INITIALIZED:
      return Error(
          "cupti_mismatch",
          absl::StrCat(cupti, " does not work with this driver, which is for CUDA ",
                       DriverVersionText(api.driver_version), ". Update the driver, or set ",
                       kCuptiVariable, " to a CUPTI that is no newer than it."));
    case CUPTI_ERROR_NOT_SUPPORTED:
    case CUPTI_ERROR_INVALID_DEVICE:
#if CUPTI_API_VERSION >= 130000
    case CUPTI_ERROR_INVALID_CHIP_NAME:
#endif
      return Error(
          "gpu_not_supported",
          absl::StrCat(cupti, " does not support this GPU. If the GPU is newer than it, set ",
                       kCuptiVariable, " to the CUPTI of a newer toolkit."));
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return Unsupported("it is a virtual GPU", "Have the host enable profiling for this guest");
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
      return Unsupported("confidential computing is on", "Switch it off, or to its devtools mode");
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
      return Unsupported("it is a MIG instance", "Use a whole GPU");
    case CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED:
      return Unsupported("it is seen through WSL",
                         "Update the Windows driver, or use Linux itself");
    default:
      const char* name = "an unknown error";
      api.cuptiGetResultString(result, &name);
      return Error("cupti_failed", absl::StrCat(call, " failed with ", name, " in ", cupti,
                                                ". `warpline doctor` checks the set-up."));
  }
}

absl::Status Explain(const Api& api, CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY) {
    return Error("no_gpu", "The driver sees no GPU. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.");
  }
  const char* name = nullptr;
  api.cuGetErrorName(result, &name);
  return Error("driver_failed",
               absl::StrCat(call, " failed with ", name != nullptr ? name : "an unknown error",
                            ". `warpline doctor` checks the set-up."));
}

}  // namespace warpline::cuda
