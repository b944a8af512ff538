#ifndef WARPLINE_CUDA_DEVICE_H_
#define WARPLINE_CUDA_DEVICE_H_

#include <cstdint>
#include <optional>

#include "cuda/api.h"
#include "recording/recording.h"

namespace warpline::cuda {

recording::Device DescribeDevice(const Api& api, CUdevice device);

// The shortest period at which CUPTI's decoder costs about a tenth of a core: 16 for 132 SMs.
uint32_t DefaultPeriod(const recording::Device& device);

// The SMs of the green context that `stream` belongs to, or nothing if it belongs to none.
std::optional<uint32_t> GreenContextSms(const Api& api, CUstream stream);

// The node that the last call has added to the graph which `stream` is being captured into.
CUgraphNode LastCapturedNode(const Api& api, CUstream stream);

// Reads a GPU's present SM clock through NVML, which it loads when first asked. For one thread.
class SmClock {
 public:
  explicit SmClock(const Api& api) : api_(api) {}
  ~SmClock();
  SmClock(const SmClock&) = delete;
  SmClock& operator=(const SmClock&) = delete;

  std::optional<uint32_t> ReadKhz(CUdevice device);

 private:
  const Api& api_;
  bool tried_ = false;
  void* nvml_ = nullptr;  // Set once it is initialised.
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_DEVICE_H_
