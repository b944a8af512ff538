#include "cuda/device.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <bit>

#include "cuda/own_calls.h"

namespace warpline::cuda {
namespace {

// nvml.h is not part of every toolkit installation, so its few functions are called by their
// documented signatures. Each returns 0 on success.
template <typename... Arguments>
bool CallNvml(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

constexpr int kNvmlSmClock = 1;

}  // namespace

recording::Device DescribeDevice(const Api& api, CUdevice device) {
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    return api.cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS
               ? static_cast<uint32_t>(value)
               : 0;
  };
  std::array<char, 256> name{};
  api.cuDeviceGetName(name.data(), name.size() - 1, device);
  return {
      .name = name.data(),
      .sm_version = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                    attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .clock_khz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
      .memory_clock_khz = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
      .memory_bus_bits = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
      .l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .max_threads_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .max_blocks_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
      .registers_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
      .shared_bytes_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      .reserved_shared_bytes_per_block =
          attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
      .fp32_to_fp64_ratio = attribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
  };
}

CUgraphNode LastCapturedNode(const Api& api, CUstream stream) {
  const OwnCalls own(api);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUgraphNode* ends = nullptr;
  const CUgraphEdgeData* edges =
      nullptr;  // Unless it is asked for, a programmatic edge is an error.
  size_t count = 0;
  const bool known = api.cuStreamGetCaptureInfo_v3(stream, &status, nullptr, nullptr, &ends, &edges,
                                                   &count) == CUDA_SUCCESS &&
                     status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1;
  return known ? ends[0] : nullptr;
}

std::optional<uint32_t> GreenContextSms(const Api& api, CUstream stream) {
  const OwnCalls own(api);
  CUgreenCtx green = nullptr;
  CUdevResource resource{};
  if (api.cuStreamGetGreenCtx(stream, &green) != CUDA_SUCCESS || green == nullptr ||
      api.cuGreenCtxGetDevResource(green, &resource, CU_DEV_RESOURCE_TYPE_SM) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  return resource.sm.smCount;
}

uint32_t DefaultPeriod(const recording::Device& device) {
  constexpr uint32_t kCyclesPerSample = 400;  // Over the whole GPU, at least.
  constexpr uint32_t kShortest = 12;
  return std::max<uint32_t>(kShortest, std::bit_width(device.sm_count * kCyclesPerSample));
}

SmClock::~SmClock() {
  if (nvml_ != nullptr) CallNvml(nvml_, "nvmlShutdown");
}

std::optional<uint32_t> SmClock::ReadKhz(CUdevice device) {
  if (!tried_) {
    tried_ = true;
    void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_NODELETE);
    if (library != nullptr && CallNvml(library, "nvmlInit_v2")) nvml_ = library;
  }
  // NVML numbers GPUs differently from CUDA.
  std::array<char, 32> bus{};
  void* handle = nullptr;
  unsigned mhz = 0;
  if (nvml_ == nullptr ||
      api_.cuDeviceGetPCIBusId(bus.data(), bus.size(), device) != CUDA_SUCCESS ||
      !CallNvml<const char*>(nvml_, "nvmlDeviceGetHandleByPciBusId_v2", bus.data(), &handle) ||
      !CallNvml(nvml_, "nvmlDeviceGetClockInfo", handle, kNvmlSmClock, &mhz)) {
    return std::nullopt;
  }
  return mhz * 1000;
}

}  // namespace warpline::cuda
