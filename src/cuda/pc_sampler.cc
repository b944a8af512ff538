#include "cuda/pc_sampler.h"

#include <array>
#include <atomic>
#include <chrono>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "cuda/errors.h"

namespace warpline::cuda {
namespace {

constexpr size_t kPcsPerRead = 4096;
// This is host memory, and the default of 512 MB also takes 0.3 s longer to start.
constexpr size_t kHardwareBufferBytes = size_t{64} << 20;
// CUPTI's thread sleeps this long between rounds of decoding. The default is 100 ms.
constexpr std::chrono::milliseconds kDecodeInterval{20};

bool CanSetHardwareBufferSize(const Api& api) {
  // On sm_120 and sm_121, reads are reported to fail once the size has been set.
  CUdevice device = 0;
  int major = 0;
  api.cuCtxGetDevice(&device);
  api.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  return major != 12;
}

}  // namespace

absl::Status CheckCountersAreFree(const Api& api, CUcontext context) {
  CUpti_Profiler_Initialize_Params initialize{.structSize =
                                                  CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api, cuptiProfilerInitialize, &initialize));
  // The struct grew after CUPTI 13.0, and older libraries refuse its new size.
  CUpti_Profiler_GetCounterAvailability_Params ask{
      .structSize = CUPTI_PROFILER_STRUCT_SIZE(CUpti_Profiler_GetCounterAvailability_Params,
                                               pCounterAvailabilityImage),
      .ctx = context};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api, cuptiProfilerGetCounterAvailability, &ask));
  // That gave only the size of the answer.
  std::vector<uint8_t> answer(ask.counterAvailabilityImageSize);
  ask.pCounterAvailabilityImage = answer.data();
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api, cuptiProfilerGetCounterAvailability, &ask));
  // CUPTI 12 would also detach, without notice, and no callback would arrive again.
  if (api.cupti_version < kCuptiOfCuda13) return absl::OkStatus();
  CUpti_Profiler_DeInitialize_Params end{.structSize =
                                             CUpti_Profiler_DeInitialize_Params_STRUCT_SIZE};
  return WARPLINE_CALL(api, cuptiProfilerDeInitialize, &end);
}

void PcSampler::Buffer::Allocate(size_t pcs, size_t reasons) {
  records.resize(pcs);
  stalls.resize(pcs * reasons);
  for (size_t i = 0; i < pcs; ++i) {
    records[i].size = sizeof(CUpti_PCSamplingPCData);
    records[i].stallReasonCount = reasons;
    records[i].stallReason = stalls.data() + i * reasons;
  }
  data.size = sizeof(data);
  data.collectNumPcs = pcs;
  data.pPcData = records.data();
}

absl::StatusOr<std::unique_ptr<PcSampler>> PcSampler::Enable(const Api& api, CUcontext context,
                                                             uint32_t period) {
  CUpti_PCSamplingEnableParams enable{.size = CUpti_PCSamplingEnableParamsSize, .ctx = context};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api, cuptiPCSamplingEnable, &enable));
  std::unique_ptr<PcSampler> sampler(new PcSampler(api, context));
  if (absl::Status status = sampler->Configure(period); !status.ok()) {
    sampler->Disable().IgnoreError();
    return status;
  }
  return sampler;
}

absl::StatusOr<std::vector<uint32_t>> PcSampler::ListReasons() {
  CUpti_PCSamplingGetNumStallReasonsParams count{
      .size = CUpti_PCSamplingGetNumStallReasonsParamsSize,
      .ctx = context_,
      .numStallReasons = &reason_count_};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiPCSamplingGetNumStallReasons, &count));
  // A CUPTI that does not know the GPU succeeds, and lists none.
  if (reason_count_ == 0) return Explain(api_, CUPTI_ERROR_NOT_SUPPORTED, "");

  std::vector<uint32_t> indices(reason_count_);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(reason_count_);
  std::vector<char*> names;
  names.reserve(texts.size());
  for (auto& text : texts) names.push_back(text.data());
  CUpti_PCSamplingGetStallReasonsParams list{.size = CUpti_PCSamplingGetStallReasonsParamsSize,
                                             .ctx = context_,
                                             .numStallReasons = reason_count_,
                                             .stallReasonIndex = indices.data(),
                                             .stallReasons = names.data()};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiPCSamplingGetStallReasons, &list));

  for (size_t i = 0; i < reason_count_; ++i) {
    absl::string_view name = names[i];
    if (!absl::ConsumePrefix(&name, "smsp__pcsamp_warps_issue_stalled_")) continue;
    const bool not_issued = absl::ConsumeSuffix(&name, "_not_issued");
    if (indices[i] >= reasons_.size()) reasons_.resize(indices[i] + 1);
    reasons_[indices[i]] = {absl::StrCat(name), not_issued};
  }
  return indices;
}

absl::Status PcSampler::Configure(uint32_t period) {
  absl::StatusOr<std::vector<uint32_t>> indices = ListReasons();
  if (!indices.ok()) return indices.status();
  configured_ = std::make_unique<Buffer>();
  configured_->Allocate(kPcsPerRead, reason_count_);
  read_.Allocate(kPcsPerRead, reason_count_);

  std::vector<CUpti_PCSamplingConfigurationInfo> settings;
  const auto set = [&](CUpti_PCSamplingConfigurationAttributeType type) -> auto& {
    return settings.emplace_back(CUpti_PCSamplingConfigurationInfo{.attributeType = type})
        .attributeData;
  };
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD).samplingPeriodData = {period};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON).stallReasonData = {indices->size(),
                                                                                 indices->data()};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE).collectionModeData = {
      CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL)
      .enableStartStopControlData = {1};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER).samplingDataBufferData = {
      &configured_->data};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_WORKER_THREAD_PERIODIC_SLEEP_SPAN)
      .workerThreadPeriodicSleepSpanData = {kDecodeInterval.count()};
  if (CanSetHardwareBufferSize(api_)) {
    set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE).hardwareBufferSizeData = {
        kHardwareBufferBytes};
  }
  CUpti_PCSamplingConfigurationInfoParams configure{
      .size = CUpti_PCSamplingConfigurationInfoParamsSize,
      .ctx = context_,
      .numAttributes = settings.size(),
      .pPCSamplingConfigurationInfo = settings.data()};
  WARPLINE_RETURN_IF_ERROR(
      WARPLINE_CALL(api_, cuptiPCSamplingSetConfigurationAttribute, &configure));
  for (const auto& setting : settings) {
    WARPLINE_RETURN_IF_ERROR(
        Explain(api_, setting.attributeStatus, "cuptiPCSamplingSetConfigurationAttribute"));
  }
  return absl::OkStatus();
}

absl::Status PcSampler::Start() {
  CUpti_PCSamplingStartParams start{.size = CUpti_PCSamplingStartParamsSize, .ctx = context_};
  return WARPLINE_CALL(api_, cuptiPCSamplingStart, &start);
}

// That takes the rest of one round, a sleep and another round. A round is shorter than the sleep,
// unless CUPTI is close to overflowing.
void PcSampler::AwaitDecoding() { std::this_thread::sleep_for(2 * kDecodeInterval); }

absl::Status PcSampler::Stop() {
  CUpti_PCSamplingStopParams stop{.size = CUpti_PCSamplingStopParamsSize, .ctx = context_};
  return WARPLINE_CALL(api_, cuptiPCSamplingStop, &stop);
}

absl::Status PcSampler::Disable() {
  CUpti_PCSamplingDisableParams disable{.size = CUpti_PCSamplingDisableParamsSize, .ctx = context_};
  absl::Status status = WARPLINE_CALL(api_, cuptiPCSamplingDisable, &disable);
  disabled_ = status.ok();
  return status;
}

PcSampler::~PcSampler() {
  if (disabled_ || configured_ == nullptr) return;
  // CUPTI uses its buffer until it is disabled: even with the context gone, and at exit.
  static constinit std::atomic<Buffer*> kept = nullptr;
  Buffer* const buffer = configured_.release();
  buffer->kept_before = kept.exchange(buffer);
}

SampleBatch PcSampler::Read() {
  SampleBatch batch;
  do {
    // CUPTI takes the count that the last read left as the room that there is.
    for (auto& record : read_.records) record.stallReasonCount = reason_count_;
    CUpti_PCSamplingGetDataParams get{
        .size = CUpti_PCSamplingGetDataParamsSize, .ctx = context_, .pcSamplingData = &read_.data};
    const CUptiResult result = api_.cuptiPCSamplingGetData(&get);
    batch.overflowed = result == CUPTI_ERROR_OUT_OF_MEMORY ||
                       (result == CUPTI_SUCCESS && read_.data.hardwareBufferFull != 0);
    batch.failed = result != CUPTI_SUCCESS && !batch.overflowed;
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) batch.refusal = Explain(api_, result, "");
    if (batch.overflowed || batch.failed) break;
    Ingest(batch);
  } while (read_.data.remainingNumPcs > 0 && read_.data.totalNumPcs > 0);
  return batch;
}

void PcSampler::Ingest(SampleBatch& batch) const {
  batch.dropped += read_.data.droppedSamples;
  batch.foreign += read_.data.nonUsrKernelsTotalSamples;
  const CUpti_PCSamplingPCData* previous = nullptr;
  SampleBatch::Function* function = nullptr;
  for (size_t i = 0; i < read_.data.totalNumPcs; ++i) {
    const CUpti_PCSamplingPCData& record = read_.records[i];
    // Records share their names, which are therefore never freed.
    if (previous == nullptr || record.functionName != previous->functionName ||
        record.cubinCrc != previous->cubinCrc) {
      function = &batch.functions[{record.cubinCrc,
                                   record.functionName != nullptr ? record.functionName : ""}];
    }
    previous = &record;
    for (size_t j = 0; j < record.stallReasonCount; ++j) {
      const auto [index, samples] = record.stallReason[j];
      if (samples == 0 || index >= reasons_.size() || reasons_[index].name.empty()) continue;
      recording::SampleCount& count =
          function->samples[reasons_[index].name][static_cast<uint32_t>(record.pcOffset)];
      if (reasons_[index].not_issued) {
        count.not_issued += samples;
      } else {
        count.samples += samples;
        function->total += samples;
      }
    }
  }
}

}  // namespace warpline::cuda
