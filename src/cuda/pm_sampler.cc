#include "cuda/pm_sampler.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "cuda/device.h"
#include "cuda/errors.h"

namespace warpline::cuda {
namespace {

constexpr uint64_t kPmIntervalNs = 10'000;
// About as long, for the GPUs that can count the interval only in cycles.
constexpr uint64_t kPmIntervalCycles = 14'000;
// This is host memory. It holds at least 0.2 s of an H100's samples, which is how late a window may
// stop before it overflows.
constexpr size_t kPmBufferBytes = size_t{256} << 20;
// On an H100, each takes 27 KB, and 10 us to clear before each window whether it is used or not.
constexpr uint32_t kSamplesInImage = 768;
// By how much CUPTI may misplace a time of the GPU's on its own clock. Windows are further apart.
constexpr uint64_t kClockSlackNs = 5'000'000;

}  // namespace

absl::StatusOr<std::unique_ptr<PmSampler>> PmSampler::Enable(const Api& api, uint32_t gpu) {
  if (!api.missing_for_pm_sampling.empty()) {
    return Error("cupti_too_old",
                 absl::StrCat(api.cupti_path, " lacks ", api.missing_for_pm_sampling,
                              ", so it cannot read the GPU's counters. Set ", kCuptiVariable,
                              " to the CUPTI of CUDA 12.9 or later."));
  }
  std::unique_ptr<PmSampler> sampler(new PmSampler(api));
  const absl::Status status = sampler->SetUp(gpu);
  if (status.ok()) return sampler;
  sampler->Disable();
  return status;
}

absl::Status PmSampler::SetUp(uint32_t gpu) {
  CUpti_Profiler_Initialize_Params initialize{.structSize =
                                                  CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiProfilerInitialize, &initialize));
  CUpti_Device_GetChipName_Params chip{.structSize = CUpti_Device_GetChipName_Params_STRUCT_SIZE,
                                       .deviceIndex = gpu};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiDeviceGetChipName, &chip));

  // The first call gives only the size of the answer. Busy counters show here.
  CUpti_PmSampling_GetCounterAvailability_Params ask{
      .structSize = CUpti_PmSampling_GetCounterAvailability_Params_STRUCT_SIZE, .deviceIndex = gpu};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiPmSamplingGetCounterAvailability, &ask));
  std::vector<uint8_t> availability(ask.counterAvailabilityImageSize);
  ask.pCounterAvailabilityImage = availability.data();
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiPmSamplingGetCounterAvailability, &ask));
  auto metrics = PmMetrics::Choose(api_, chip.pChipName, availability);
  if (!metrics.ok()) return metrics.status();
  metrics_ = *std::move(metrics);

  CUpti_PmSampling_Enable_Params enable{.structSize = CUpti_PmSampling_Enable_Params_STRUCT_SIZE,
                                        .deviceIndex = gpu};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiPmSamplingEnable, &enable));
  object_ = enable.pPmSamplingObject;
  return Configure(gpu);
}

absl::Status PmSampler::Configure(uint32_t gpu) {
  constexpr uint32_t kFirstWithTimer = 86;
  const bool has_timer =
      DescribeDevice(api_, static_cast<CUdevice>(gpu)).sm_version >= kFirstWithTimer;
  CUpti_PmSampling_SetConfig_Params config{
      .structSize = CUpti_PmSampling_SetConfig_Params_STRUCT_SIZE,
      .pPmSamplingObject = object_,
      .configSize = metrics_->config_image().size(),
      .pConfig = metrics_->config_image().data(),
      .hardwareBufferSize = kPmBufferBytes,
      .samplingInterval = has_timer ? kPmIntervalNs : kPmIntervalCycles,
      .triggerMode = has_timer ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL
                               : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL,
      .hwBufferAppendMode = CUPTI_PM_SAMPLING_HARDWARE_BUFFER_APPEND_MODE_KEEP_OLDEST};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiPmSamplingSetConfig, &config));

  std::vector<const char*> names = metrics_->names();
  CUpti_PmSampling_GetCounterDataSize_Params size{
      .structSize = CUpti_PmSampling_GetCounterDataSize_Params_STRUCT_SIZE,
      .pPmSamplingObject = object_,
      .pMetricNames = names.data(),
      .numMetrics = names.size(),
      .maxSamples = kSamplesInImage};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiPmSamplingGetCounterDataSize, &size));
  image_.resize(size.counterDataSize);
  return ClearImage();
}

void PmSampler::Disable() {
  if (object_ != nullptr) {
    CUpti_PmSampling_Disable_Params disable{
        .structSize = CUpti_PmSampling_Disable_Params_STRUCT_SIZE,
        .pPmSamplingObject = std::exchange(object_, nullptr)};
    api_.cuptiPmSamplingDisable(&disable);
  }
  if (metrics_ != nullptr) metrics_->Release();
}

absl::Status PmSampler::Start() {
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiGetTimestamp, &started_ns_));
  CUpti_PmSampling_Start_Params start{.structSize = CUpti_PmSampling_Start_Params_STRUCT_SIZE,
                                      .pPmSamplingObject = object_};
  return WARPLINE_CALL(api_, cuptiPmSamplingStart, &start);
}

absl::Status PmSampler::Stop() {
  CUpti_PmSampling_Stop_Params stop{.structSize = CUpti_PmSampling_Stop_Params_STRUCT_SIZE,
                                    .pPmSamplingObject = object_};
  return WARPLINE_CALL(api_, cuptiPmSamplingStop, &stop);
}

absl::Status PmSampler::ClearImage() {
  CUpti_PmSampling_CounterDataImage_Initialize_Params clear{
      .structSize = CUpti_PmSampling_CounterDataImage_Initialize_Params_STRUCT_SIZE,
      .pPmSamplingObject = object_,
      .counterDataSize = image_.size(),
      .pCounterData = image_.data()};
  return WARPLINE_CALL(api_, cuptiPmSamplingCounterDataImageInitialize, &clear);
}

// What does not fit into the image is thrown away by CUPTI.
absl::Status PmSampler::Decode() {
  CUpti_PmSampling_DecodeData_Params decode{
      .structSize = CUpti_PmSampling_DecodeData_Params_STRUCT_SIZE,
      .pPmSamplingObject = object_,
      .pCounterDataImage = image_.data(),
      .counterDataImageSize = image_.size()};
  const CUptiResult result = api_.cuptiPmSamplingDecodeData(&decode);
  if (decode.overflow != 0) {
    return Error("buffer_overflow",
                 "The buffer of the GPU's counters overflowed, because warpline's thread was kept "
                 "waiting. Leave it a CPU core.");
  }
  return Explain(api_, result, "cuptiPmSamplingDecodeData");
}

absl::StatusOr<std::vector<PmSample>> PmSampler::EvaluateImage() {
  CUpti_PmSampling_GetCounterDataInfo_Params info{
      .structSize = CUpti_PmSampling_GetCounterDataInfo_Params_STRUCT_SIZE,
      .pCounterDataImage = image_.data(),
      .counterDataImageSize = image_.size()};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiPmSamplingGetCounterDataInfo, &info));
  std::vector<PmSample> samples;
  samples.reserve(info.numCompletedSamples);
  // The first sample reaches back to the window before, and the last may have been cut short.
  for (size_t index = 1; index + 1 < info.numCompletedSamples; ++index) {
    CUpti_PmSampling_CounterData_GetSampleInfo_Params times{
        .structSize = CUpti_PmSampling_CounterData_GetSampleInfo_Params_STRUCT_SIZE,
        .pPmSamplingObject = object_,
        .pCounterDataImage = image_.data(),
        .counterDataImageSize = image_.size(),
        .sampleIndex = index};
    WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiPmSamplingCounterDataGetSampleInfo, &times));
    // The work that an earlier window's sample covers may have been forgotten.
    if (times.startTimestamp + kClockSlackNs < started_ns_ ||
        times.endTimestamp <= times.startTimestamp)
      continue;
    const absl::StatusOr<PmValues> values = metrics_->Evaluate(image_, index);
    if (!values.ok()) return values.status();
    samples.push_back({times.startTimestamp, times.endTimestamp, *values});
  }
  return samples;
}

absl::StatusOr<std::vector<PmSample>> PmSampler::Read() {
  WARPLINE_RETURN_IF_ERROR(Decode());
  absl::StatusOr<std::vector<PmSample>> samples = EvaluateImage();
  WARPLINE_RETURN_IF_ERROR(ClearImage());
  return samples;
}

}  // namespace warpline::cuda
