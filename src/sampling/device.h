#ifndef WARPLINE_SAMPLING_DEVICE_H_
#define WARPLINE_SAMPLING_DEVICE_H_

#include <cstdint>
#include <optional>

#include "recording/recording.h"
#include "sampling/cuda_api.h"

namespace warpline::sampling {

recording::Device DescribeDevice(const CudaApi& api, CUdevice device);

// The shortest period at which CUPTI's decoder costs about a tenth of a core: 16 for 132 SMs.
uint32_t DefaultPeriod(const recording::Device& device);

// Reads a GPU's present SM clock through NVML, which it loads when first asked. For one thread.
class SmClock {
 public:
  explicit SmClock(const CudaApi& api) : api_(api) {}
  ~SmClock();
  SmClock(const SmClock&) = delete;
  SmClock& operator=(const SmClock&) = delete;

  std::optional<uint32_t> ReadKhz(CUdevice device);

 private:
  const CudaApi& api_;
  bool tried_ = false;
  void* nvml_ = nullptr;  // Set once it is initialised.
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_DEVICE_H_
