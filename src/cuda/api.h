// The driver, CUPTI and NVML as one table of function pointers, filled at run time. Nothing links
// against them, so reports work on a machine that has none, and tests can load a fake.

#ifndef WARPLINE_CUDA_API_H_
#define WARPLINE_CUDA_API_H_

#include <cuda.h>
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

// cuda.h maps some of these names to versioned ones, which are then the members' and the symbols'.
#define WARPLINE_DRIVER_FUNCTIONS(X)   \
  X(cuInit)                            \
  X(cuDriverGetVersion)                \
  X(cuGetErrorName)                    \
  X(cuDeviceGetCount)                  \
  X(cuDeviceGetName)                   \
  X(cuDeviceGetAttribute)              \
  X(cuDeviceGetPCIBusId)               \
  X(cuDevicePrimaryCtxGetState)        \
  X(cuDevicePrimaryCtxRetain)          \
  X(cuDevicePrimaryCtxRelease)         \
  X(cuCtxGetCurrent)                   \
  X(cuCtxGetDevice)                    \
  X(cuCtxPushCurrent)                  \
  X(cuCtxPopCurrent)                   \
  X(cuCtxRecordEvent)                  \
  X(cuEventCreate)                     \
  X(cuEventDestroy)                    \
  X(cuEventRecord)                     \
  X(cuEventQuery)                      \
  X(cuEventElapsedTime)                \
  X(cuStreamCreate)                    \
  X(cuStreamDestroy)                   \
  X(cuMemHostRegister)                 \
  X(cuMemHostUnregister)               \
  X(cuMemcpyDtoHAsync)                 \
  X(cuMemcpy2DAsync)                   \
  X(cuPointerGetAttributes)            \
  X(cuModuleGetGlobal)                 \
  X(cuStreamGetGreenCtx)               \
  X(cuGreenCtxGetDevResource)          \
  X(cuStreamIsCapturing)               \
  X(cuStreamGetCaptureInfo_v3)         \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuKernelGetFunction)               \
  X(cuKernelGetName)                   \
  X(cuFuncGetName)                     \
  X(cuFuncGetModule)                   \
  X(cuFuncGetParamInfo)                \
  X(cuFuncLoad)                        \
  X(cuGraphGetNodes)                   \
  X(cuGraphNodeGetType)                \
  X(cuGraphKernelNodeGetParams)        \
  X(cuGraphMemcpyNodeGetParams)        \
  X(cuGraphMemsetNodeGetParams)        \
  X(cuGraphChildGraphNodeGetGraph)

#define WARPLINE_CUPTI_FUNCTIONS(X)           \
  X(cuptiGetVersion)                          \
  X(cuptiGetResultString)                     \
  X(cuptiGetCallbackName)                     \
  X(cuptiGetContextId)                        \
  X(cuptiGetStreamIdEx)                       \
  X(cuptiGetCubinCrc)                         \
  X(cuptiSubscribe)                           \
  X(cuptiUnsubscribe)                         \
  X(cuptiEnableCallback)                      \
  X(cuptiEnableAllDomains)                    \
  X(cuptiFinalize)                            \
  X(cuptiPCSamplingEnable)                    \
  X(cuptiPCSamplingDisable)                   \
  X(cuptiPCSamplingGetNumStallReasons)        \
  X(cuptiPCSamplingGetStallReasons)           \
  X(cuptiPCSamplingSetConfigurationAttribute) \
  X(cuptiPCSamplingStart)                     \
  X(cuptiPCSamplingStop)                      \
  X(cuptiPCSamplingGetData)                   \
  X(cuptiProfilerInitialize)                  \
  X(cuptiProfilerDeInitialize)                \
  X(cuptiProfilerGetCounterAvailability)      \
  X(cuptiDeviceGetChipName)                   \
  X(cuptiSassMetricsGetNumOfMetrics)          \
  X(cuptiSassMetricsGetMetrics)               \
  X(cuptiSassMetricsSetConfig)                \
  X(cuptiSassMetricsUnsetConfig)              \
  X(cuptiSassMetricsEnable)                   \
  X(cuptiSassMetricsDisable)                  \
  X(cuptiSassMetricsGetDataProperties)        \
  X(cuptiSassMetricsFlushData)                \
  X(cuptiGetTimestamp)                        \
  X(cuptiSetThreadIdType)                     \
  X(cuptiActivityRegisterTimestampCallback)   \
  X(cuptiActivityRegisterCallbacks)           \
  X(cuptiActivityEnable)                      \
  X(cuptiActivityDisable)                     \
  X(cuptiActivityEnableContext)               \
  X(cuptiActivityDisableContext)              \
  X(cuptiActivityFlushAll)                    \
  X(cuptiActivityGetNextRecord)               \
  X(cuptiActivityGetNumDroppedRecords)

// Only --counters needs these, so a CUPTI may lack them.
#define WARPLINE_PM_SAMPLING_FUNCTIONS(X)      \
  X(cuptiPmSamplingGetCounterAvailability)     \
  X(cuptiPmSamplingEnable)                     \
  X(cuptiPmSamplingDisable)                    \
  X(cuptiPmSamplingSetConfig)                  \
  X(cuptiPmSamplingStart)                      \
  X(cuptiPmSamplingStop)                       \
  X(cuptiPmSamplingDecodeData)                 \
  X(cuptiPmSamplingGetCounterDataSize)         \
  X(cuptiPmSamplingCounterDataImageInitialize) \
  X(cuptiPmSamplingGetCounterDataInfo)         \
  X(cuptiPmSamplingCounterDataGetSampleInfo)   \
  X(cuptiProfilerHostInitialize)               \
  X(cuptiProfilerHostDeinitialize)             \
  X(cuptiProfilerHostConfigAddMetrics)         \
  X(cuptiProfilerHostGetConfigImageSize)       \
  X(cuptiProfilerHostGetConfigImage)           \
  X(cuptiProfilerHostGetNumOfPasses)           \
  X(cuptiProfilerHostEvaluateToGpuValues)

namespace warpline::cuda {

// Names a libcupti to load in place of the one that would be found.
inline constexpr char kCuptiVariable[] = "WARPLINE_CUPTI";

// CUPTI numbered its versions 1, 2, ... until CUDA 13, which has this one.
inline constexpr uint32_t kCuptiOfCuda13 = 130000;

// Logs a call that has failed, unless its result is an ordinary answer, such as "not ready".
void LogFailedCall(const char* name, CUresult result);
void LogFailedCall(const char* name, CUptiResult result);

// A function of the driver or of CUPTI, whose failures are logged.
template <typename Signature>
struct Function;

template <typename Result, typename... Parameters>
struct Function<Result(Parameters...)> {
  Result operator()(Parameters... arguments) const {
    const Result result = pointer(arguments...);
    if (result != Result{}) LogFailedCall(name, result);
    return result;
  }

  const char* name = nullptr;
  Result (*pointer)(Parameters...) = nullptr;
};

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared here.
#define WARPLINE_DECLARE(name) Function<decltype(::name)> name;
  WARPLINE_DRIVER_FUNCTIONS(WARPLINE_DECLARE)
  WARPLINE_CUPTI_FUNCTIONS(WARPLINE_DECLARE)
  WARPLINE_PM_SAMPLING_FUNCTIONS(WARPLINE_DECLARE)
#undef WARPLINE_DECLARE

  // One of the functions for PM sampling that this CUPTI lacks. Unless it is empty, none of them
  // may be called.
  std::string missing_for_pm_sampling;
  void* cupti_library = nullptr;  // For the functions that only some versions have.
  std::string cupti_path;
  uint32_t cupti_version = 0;
  uint32_t driver_version = 0;
};

// Loads the driver alone. Libraries are never unloaded: CUPTI does not survive that.
absl::StatusOr<Api> LoadDriver();

// Loads the driver, and the CUPTI that the program has loaded, else one that suits the driver.
absl::StatusOr<Api> LoadCudaApi();

// The library that CUPTI loads when sampling is first enabled, which takes 60 ms and 113 MB.
inline std::filesystem::path SamplingLibraryOf(const Api& api) {
  return std::filesystem::path(api.cupti_path).replace_filename("libnvperf_host.so");
}

// Such as "13.0".
std::string DriverVersionText(uint32_t version);
std::string CuptiVersionText(uint32_t version);

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_API_H_
