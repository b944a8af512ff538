// The least that any tool costs which sees launches through CUPTI: a callback that does nothing.
// The driver loads this library when CUDA_INJECTION64_PATH names it. With FLOOR_SAMPLES set it also
// has CUPTI sample, as any sampling tool must, and never reads the samples. With FLOOR_COUNTS set
// too, it has the third launch in a row of a kernel counted, and never reads the counts.

#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_pcsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "recording/recording.h"

namespace {

const bool counts = std::getenv("FLOOR_COUNTS") != nullptr;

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
  std::array<CUpti_PCSamplingConfigurationInfo, 5> settings{{
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL,
       .attributeData = {.enableStartStopControlData = {counts ? 1U : 0U}}},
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

void ChooseMetrics() {
  CUpti_Profiler_Initialize_Params initialize{.structSize =
                                                  CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  Require(cuptiProfilerInitialize(&initialize));
  CUpti_Device_GetChipName_Params chip{.structSize = CUpti_Device_GetChipName_Params_STRUCT_SIZE};
  Require(cuptiDeviceGetChipName(&chip));
  CUpti_SassMetrics_GetNumOfMetrics_Params count{
      .structSize = CUpti_SassMetrics_GetNumOfMetrics_Params_STRUCT_SIZE,
      .pChipName = chip.pChipName};
  Require(cuptiSassMetricsGetNumOfMetrics(&count));
  std::vector<CUpti_SassMetrics_MetricDetails> offered(count.numOfMetrics);
  CUpti_SassMetrics_GetMetrics_Params list{
      .structSize = CUpti_SassMetrics_GetMetrics_Params_STRUCT_SIZE,
      .pChipName = chip.pChipName,
      .numOfMetrics = offered.size(),
      .pMetricsList = offered.data()};
  Require(cuptiSassMetricsGetMetrics(&list));
  std::vector<CUpti_SassMetrics_Config> chosen;
  for (const std::string_view name : warpline::recording::metric::kAll) {
    for (const auto& metric : offered) {
      if (metric.pMetricName != "smsp__sass_" + std::string(name)) continue;
      chosen.push_back({metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
    }
  }
  CUpti_SassMetricsSetConfig_Params set{.structSize = CUpti_SassMetricsSetConfig_Params_STRUCT_SIZE,
                                        .numOfMetricConfig = chosen.size(),
                                        .pConfigs = chosen.data()};
  Require(cuptiSassMetricsSetConfig(&set));
}

// For a program that calls cuLaunchKernel from one thread.
void CountThirdLaunches(const CUpti_CallbackData& call) {
  static const void* kernel = nullptr;
  static long in_a_row = 0;
  static int windows = 0;
  CUpti_PCSamplingStartParams start{.size = CUpti_PCSamplingStartParamsSize, .ctx = call.context};
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (kernel == nullptr) Require(cuptiPCSamplingStart(&start));
    const void* const launched = *static_cast<const void* const*>(call.functionParams);
    in_a_row = std::exchange(kernel, launched) == launched ? in_a_row + 1 : 1;
    if (in_a_row != 3) return;
    CUpti_PCSamplingStopParams stop{.size = CUpti_PCSamplingStopParamsSize, .ctx = call.context};
    Require(cuptiPCSamplingStop(&stop));
    if (windows == 0) ChooseMetrics();
    CUpti_SassMetricsEnable_Params open{.structSize = CUpti_SassMetricsEnable_Params_STRUCT_SIZE,
                                        .ctx = call.context,
                                        .enableLazyPatching = 1};
    Require(cuptiSassMetricsEnable(&open));
  } else if (in_a_row == 3) {
    CUpti_SassMetricsDisable_Params close{.structSize = CUpti_SassMetricsDisable_Params_STRUCT_SIZE,
                                          .ctx = call.context};
    Require(cuptiSassMetricsDisable(&close));
    Require(cuptiPCSamplingStart(&start));
    std::printf("counted=%d\n", ++windows);
  }
}

void OnCallback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    StartSampling(static_cast<const CUpti_ResourceData*>(data)->context);
  } else if (counts) {
    CountThirdLaunches(*static_cast<const CUpti_CallbackData*>(data));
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
