#ifndef WARPLINE_CUDA_PM_METRICS_H_
#define WARPLINE_CUDA_PM_METRICS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cuda/api.h"

namespace warpline::cuda {

// The performance counters that warpline reads. Where they do not all fit, the earlier ones win.
enum PmCounter : uint8_t {
  kSmActiveCycles,  // The cycles in which the mean SM had a warp. Every set has this one.
  kDramReadBytes,
  kDramWrittenBytes,
  kL2Sectors,
  kTensorPercent,  // The part of the sample's time for which the mean tensor pipe was active.
  kL1Sectors,
};
inline constexpr size_t kPmCounters = kL1Sectors + 1;

// What the whole GPU counted during one sample. A counter that it lacks is empty.
using PmValues = std::array<std::optional<double>, kPmCounters>;

// The counters that one kind of GPU can read together, and how to work their values out from a
// sample. It uses only the host, and is for one thread at a time.
class PmMetrics {
 public:
  // `availability` is CUPTI's image of the counters that the GPU offers, and may be empty.
  static absl::StatusOr<std::unique_ptr<PmMetrics>> Choose(const Api& api, const char* chip,
                                                           std::span<const uint8_t> availability);

  // Frees what CUPTI holds. That is not left to the destructor, since CUPTI may be gone by then.
  void Release();

  std::span<const uint8_t> config_image() const { return config_image_; }
  std::vector<const char*> names() const { return names_; }
  // In words, the counters that this GPU cannot read with the others.
  std::vector<std::string> Missing() const;

  absl::StatusOr<PmValues> Evaluate(std::span<const uint8_t> image, size_t sample);

 private:
  explicit PmMetrics(const Api& api) : api_(api) {}

  // Makes `host_` and the image anew, for `names_`. Fails unless they fit into one pass.
  absl::Status Configure(const char* chip, std::span<const uint8_t> availability);
  absl::Status AddThoseThatFit(const char* chip, std::span<const uint8_t> availability);

  const Api& api_;
  CUpti_Profiler_Host_Object* host_ = nullptr;
  std::vector<PmCounter> counters_;
  std::vector<const char*> names_;  // NVIDIA's, in the order of `counters_`.
  std::vector<uint8_t> config_image_;
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_PM_METRICS_H_
