// The least that any tool costs which sees launches through CUPTI: a callback that does nothing.
// The driver loads this library when CUDA_INJECTION64_PATH names it. With FLOOR_SAMPLES set it also
// has CUPTI sample, as any sampling tool must, and never reads the samples.

#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_pcsampling.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

namespace {

// A floor that silently measured a native run would make every other figure look bad.
void Require(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  std::fprintf(stderr, "The floor could not start: CUPTI error %d\n", result);
  std::_Exit(EXIT_FAILURE);
}

void StartSampling(CUcontext context) {
  CUpti_PCSamplingEnableParams enable{.size = CUpti_PCSamplingEnableParamsSize, .ctx = context};
  Require(cuptiPCSamplingEnable(&enable));
  constexpr size_t kPcs = 256;
  static std::array<std::array<CUpti_PCSamplingStallReason, 64>, kPcs> stalls;
  static std::array<CUpti_PCSamplingPCData, kPcs> records;
  for (size_t i = 0; i < kPcs; ++i) records[i].stallReason = stalls[i].data();
  static CUpti_PCSamplingData data{
      .size = sizeof(data), .collectNumPcs = kPcs, .pPcData = records.data()};
  std::array<CUpti_PCSamplingConfigurationInfo, 4> settings{{
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD,
       .attributeData = {.samplingPeriodData = {16}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE,
       .attributeData = {.collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE,
       .attributeData = {.hardwareBufferSizeData = {size_t{64} << 20}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER,
       .attributeData = {.samplingDataBufferData = {&data}}},
  }};
  CUpti_PCSamplingConfigurationInfoParams configure{
      .size = CUpti_PCSamplingConfigurationInfoParamsSize,
      .ctx = context,
      .numAttributes = settings.size(),
      .pPCSamplingConfigurationInfo = settings.data()};
  Require(cuptiPCSamplingSetConfigurationAttribute(&configure));
}

void OnCallback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    StartSampling(static_cast<const CUpti_ResourceData*>(data)->context);
  }
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  CUpti_SubscriberHandle subscriber = nullptr;
  Require(cuptiSubscribe(&subscriber, OnCallback, nullptr));
  if (std::getenv("FLOOR_SAMPLES") != nullptr) {
    Require(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_CONTEXT_CREATED));
  }
  for (const CUpti_CallbackId id :
       {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx}) {
    Require(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
  }
  std::puts("floor=1");
  return 1;
}
