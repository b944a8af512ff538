#include "cuda/pm_metrics.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cuda/errors.h"

namespace warpline::cuda {
namespace {

struct PmCounterInfo {
  const char* words;
  std::array<const char*, 2> names;  // The second, if any, is for the GPUs that lack the first.
};

// In the order of PmCounter.
constexpr std::array<PmCounterInfo, kPmCounters> kPmCounterInfos{{
    {"the activity of SMs", {"sm__cycles_active.avg"}},
    {"DRAM reads", {"dram__bytes_read.sum", "dram__bytes_op_read.sum"}},
    {"DRAM writes", {"dram__bytes_write.sum", "dram__bytes_op_write.sum"}},
    {"L2 sectors", {"lts__t_sectors_srcunit_tex.sum"}},
    {"tensor activity",
     {"sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed",
      "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"}},
    {"L1 sectors", {"l1tex__t_sectors.sum"}},
}};

}  // namespace

absl::StatusOr<std::unique_ptr<PmMetrics>> PmMetrics::Choose(
    const Api& api, const char* chip, std::span<const uint8_t> availability) {
  std::unique_ptr<PmMetrics> metrics(new PmMetrics(api));
  for (size_t counter = 0; counter < kPmCounters; ++counter) {
    metrics->counters_.push_back(static_cast<PmCounter>(counter));
    metrics->names_.push_back(kPmCounterInfos[counter].names.front());
  }
  absl::Status status = metrics->Configure(chip, availability);
  if (!status.ok()) status = metrics->AddThoseThatFit(chip, availability);
  if (status.ok()) return metrics;
  metrics->Release();
  return status;
}

// CUPTI cannot take a metric back, so each attempt begins anew.
absl::Status PmMetrics::AddThoseThatFit(const char* chip, std::span<const uint8_t> availability) {
  counters_ = {kSmActiveCycles};
  names_.resize(1);
  WARPLINE_RETURN_IF_ERROR(Configure(chip, availability));
  for (size_t counter = 1; counter < kPmCounters; ++counter) {
    for (const char* name : kPmCounterInfos[counter].names) {
      if (name == nullptr) break;
      names_.push_back(name);
      if (Configure(chip, availability).ok()) {
        counters_.push_back(static_cast<PmCounter>(counter));
        break;
      }
      names_.pop_back();
    }
  }
  return Configure(chip, availability);
}

absl::Status PmMetrics::Configure(const char* chip, std::span<const uint8_t> availability) {
  Release();
  // The struct grew after CUPTI 13.0, and older libraries need not accept its new size.
  CUpti_Profiler_Host_Initialize_Params host{
      .structSize = offsetof(CUpti_Profiler_Host_Initialize_Params, pHostObject) + sizeof(void*),
      .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING,
      .pChipName = chip,
      .pCounterAvailabilityImage = availability.empty() ? nullptr : availability.data()};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiProfilerHostInitialize, &host));
  host_ = host.pHostObject;

  CUpti_Profiler_Host_ConfigAddMetrics_Params add{
      .structSize = CUpti_Profiler_Host_ConfigAddMetrics_Params_STRUCT_SIZE,
      .pHostObject = host_,
      .ppMetricNames = names_.data(),
      .numMetrics = names_.size()};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiProfilerHostConfigAddMetrics, &add));
  CUpti_Profiler_Host_GetConfigImageSize_Params size{
      .structSize = CUpti_Profiler_Host_GetConfigImageSize_Params_STRUCT_SIZE,
      .pHostObject = host_};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiProfilerHostGetConfigImageSize, &size));
  config_image_.resize(size.configImageSize);
  CUpti_Profiler_Host_GetConfigImage_Params image{
      .structSize = CUpti_Profiler_Host_GetConfigImage_Params_STRUCT_SIZE,
      .pHostObject = host_,
      .configImageSize = config_image_.size(),
      .pConfigImage = config_image_.data()};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiProfilerHostGetConfigImage, &image));

  CUpti_Profiler_Host_GetNumOfPasses_Params passes{
      .structSize = CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE,
      .configImageSize = config_image_.size(),
      .pConfigImage = config_image_.data()};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiProfilerHostGetNumOfPasses, &passes));
  return passes.numOfPasses == 1 ? absl::OkStatus() : Explain(api_, CUPTI_ERROR_NOT_SUPPORTED, "");
}

void PmMetrics::Release() {
  if (host_ == nullptr) return;
  CUpti_Profiler_Host_Deinitialize_Params end{
      .structSize = CUpti_Profiler_Host_Deinitialize_Params_STRUCT_SIZE,
      .pHostObject = std::exchange(host_, nullptr)};
  api_.cuptiProfilerHostDeinitialize(&end);
}

std::vector<std::string> PmMetrics::Missing() const {
  std::vector<std::string> missing;
  for (size_t counter = 0; counter < kPmCounters; ++counter) {
    if (std::ranges::count(counters_, counter) == 0) {
      missing.emplace_back(kPmCounterInfos[counter].words);
    }
  }
  return missing;
}

absl::StatusOr<PmValues> PmMetrics::Evaluate(std::span<const uint8_t> image, size_t sample) {
  std::array<double, kPmCounters> results{};
  CUpti_Profiler_Host_EvaluateToGpuValues_Params evaluate{
      .structSize = CUpti_Profiler_Host_EvaluateToGpuValues_Params_STRUCT_SIZE,
      .pHostObject = host_,
      .pCounterDataImage = image.data(),
      .counterDataImageSize = image.size(),
      .rangeIndex = sample,
      .ppMetricNames = names_.data(),
      .numMetrics = names_.size(),
      .pMetricValues = results.data()};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiProfilerHostEvaluateToGpuValues, &evaluate));
  PmValues values;
  for (size_t i = 0; i < counters_.size(); ++i) {
    if (!std::isfinite(results[i]) || results[i] < 0) {
      return Error("cupti_failed", absl::StrCat("CUPTI gave no value for ", names_[i], "."));
    }
    values[counters_[i]] = results[i];
  }
  return values;
}

}  // namespace warpline::cuda
