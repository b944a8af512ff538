#ifndef WARPLINE_CUDA_PM_SAMPLER_H_
#define WARPLINE_CUDA_PM_SAMPLER_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cuda/api.h"
#include "cuda/pm_metrics.h"

namespace warpline::cuda {

// What the whole GPU counted between two times on CUPTI's clock, which is also its trace's.
struct PmSample {
  bool HasActiveSms() const { return values[kSmActiveCycles] > 0.0; }

  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  PmValues values;
};

// CUPTI's PM sampling of one GPU: the hardware reads its performance counters every 10 us. Reading
// a sample takes the host six times as long as that, so sampling runs in short windows, each of
// which is Start, Stop and Read. None of the three waits for the device.
//
// Used within OwnCalls, by one thread at a time.
class PmSampler {
 public:
  // Read drops the samples that come much later than this in a window.
  static constexpr auto kLongestWindow = std::chrono::milliseconds(7);

  // Takes the GPU's counters, which takes about half a second and 400 MB of host memory.
  static absl::StatusOr<std::unique_ptr<PmSampler>> Enable(const Api& api, uint32_t gpu);
  // Gives them back. That is not left to the destructor, since CUPTI may be gone by then.
  void Disable();

  // After an error from one of these, such as an overflow, the sampler is of no more use.
  absl::Status Start();
  absl::Status Stop();
  // The samples of the window that has stopped, in their order.
  absl::StatusOr<std::vector<PmSample>> Read();

  const PmMetrics& metrics() const { return *metrics_; }

 private:
  explicit PmSampler(const Api& api) : api_(api) {}

  absl::Status SetUp(uint32_t gpu);
  absl::Status Configure(uint32_t gpu);
  absl::Status ClearImage();
  // Moves the samples from the hardware's buffer into the image.
  absl::Status Decode();
  absl::StatusOr<std::vector<PmSample>> EvaluateImage();

  const Api& api_;
  std::unique_ptr<PmMetrics> metrics_;
  CUpti_PmSampling_Object* object_ = nullptr;
  std::vector<uint8_t> image_;
  uint64_t started_ns_ = 0;  // On CUPTI's clock.
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_PM_SAMPLER_H_
