#include "cuda/sass_counter.h"

#include <algorithm>
#include <vector>

#include "absl/strings/strip.h"
#include "cuda/counting_guard.h"
#include "cuda/errors.h"

namespace warpline::cuda {

absl::Status SassCounter::Configure() {
  CUpti_Profiler_Initialize_Params initialize{.structSize =
                                                  CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiProfilerInitialize, &initialize));
  CUpti_Device_GetChipName_Params chip{.structSize = CUpti_Device_GetChipName_Params_STRUCT_SIZE,
                                       .deviceIndex = gpu_};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiDeviceGetChipName, &chip));

  // Chips differ in the metrics that they have.
  CUpti_SassMetrics_GetNumOfMetrics_Params count{
      .structSize = CUpti_SassMetrics_GetNumOfMetrics_Params_STRUCT_SIZE,
      .pChipName = chip.pChipName};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiSassMetricsGetNumOfMetrics, &count));
  std::vector<CUpti_SassMetrics_MetricDetails> offered(count.numOfMetrics);
  CUpti_SassMetrics_GetMetrics_Params list{
      .structSize = CUpti_SassMetrics_GetMetrics_Params_STRUCT_SIZE,
      .pChipName = chip.pChipName,
      .numOfMetrics = offered.size(),
      .pMetricsList = offered.data()};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiSassMetricsGetMetrics, &list));

  const auto& wanted = recording::metric::kAll;
  std::map<uint64_t, std::string> metrics;
  std::vector<CUpti_SassMetrics_Config> configs;
  for (const auto& details : offered) {
    absl::string_view name = absl::StripPrefix(details.pMetricName, "smsp__sass_");
    // CUPTI counts the sectors of `cp.async` with all others, but its requests apart.
    if (name == "inst_executed_op_ldgsts") name = recording::metric::kGlobalRequests;
    if (std::find(wanted.begin(), wanted.end(), name) == wanted.end()) {
      continue;
    }
    metrics.emplace(details.metricId, name);
    configs.push_back({details.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
  }
  CUpti_SassMetricsSetConfig_Params set{.structSize = CUpti_SassMetricsSetConfig_Params_STRUCT_SIZE,
                                        .numOfMetricConfig = configs.size(),
                                        .pConfigs = configs.data(),
                                        .deviceIndex = gpu_};
  // The configuration is still there from any earlier collection in this process, which is an
  // invalid operation to CUPTI. If CountingGuard had to unset it, CUPTI claims a lack of memory.
  const CUptiResult result = api_.cuptiSassMetricsSetConfig(&set);
  if (result == CUPTI_ERROR_OUT_OF_MEMORY) {
    return Error("counting_after_reset",
                 "CUPTI cannot count again once a context that was counted has been destroyed, as "
                 "by cudaDeviceReset, or when memory is short. Choose the later kernels with "
                 "--kernel to count them.");
  }
  if (result != CUPTI_ERROR_INVALID_OPERATION) {
    WARPLINE_RETURN_IF_ERROR(Explain(api_, result, "cuptiSassMetricsSetConfig"));
  }
  metrics_ = std::move(metrics);
  return absl::OkStatus();
}

absl::Status SassCounter::Open(bool instrument_all) {
  if (metrics_.empty()) WARPLINE_RETURN_IF_ERROR(Configure());
  CountingGuard::Get().NoteCounted(api_, gpu_, context_);
  CUpti_SassMetricsEnable_Params enable{
      .structSize = CUpti_SassMetricsEnable_Params_STRUCT_SIZE,
      .ctx = context_,
      .enableLazyPatching = static_cast<uint8_t>(!instrument_all)};
  return WARPLINE_CALL(api_, cuptiSassMetricsEnable, &enable);
}

absl::StatusOr<recording::CountedLaunch> SassCounter::Read(const recording::FunctionKey& kernel) {
  CUpti_SassMetricsGetDataProperties_Params size{
      .structSize = CUpti_SassMetricsGetDataProperties_Params_STRUCT_SIZE, .ctx = context_};
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiSassMetricsGetDataProperties, &size));
  std::vector<CUpti_SassMetrics_Data> records(size.numOfPatchedInstructionRecords);
  std::vector<CUpti_SassMetrics_InstanceValue> values(records.size() * size.numOfInstances);
  for (size_t i = 0; i < records.size(); ++i) {
    records[i].structSize = sizeof(CUpti_SassMetrics_Data);
    records[i].pInstanceValues = values.data() + i * size.numOfInstances;
  }
  if (!values.empty()) {
    CUpti_SassMetricsFlushData_Params flush{
        .structSize = CUpti_SassMetricsFlushData_Params_STRUCT_SIZE,
        .ctx = context_,
        .numOfPatchedInstructionRecords = records.size(),
        .numOfInstances = size.numOfInstances,
        .pMetricsData = records.data()};
    WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiSassMetricsFlushData, &flush));
  }

  recording::CountedLaunch launch;
  for (const auto& [id, name] : metrics_) launch.metrics.insert(name);
  for (size_t i = 0; i < values.size(); ++i) {
    const CUpti_SassMetrics_Data& record = records[i / size.numOfInstances];
    const auto name = metrics_.find(values[i].metricId);
    // Here a cubin is known by the low half of its CRC. Others are the driver's own.
    if (values[i].value == 0 || name == metrics_.end() || record.functionName == nullptr ||
        record.cubinCrc != static_cast<uint32_t>(kernel.cubin)) {
      continue;
    }
    launch.functions[{kernel.cubin, record.functionName}][name->second][record.pcOffset] +=
        values[i].value;
  }
  if (!launch.functions.contains(kernel)) {
    return Error("counts_empty",
                 "CUPTI counted nothing in a kernel that ran. It does so while another tool traces "
                 "the process, such as torch.profiler: run one at a time.");
  }
  return launch;
}

absl::Status SassCounter::Close() {
  CUpti_SassMetricsDisable_Params disable{.structSize = CUpti_SassMetricsDisable_Params_STRUCT_SIZE,
                                          .ctx = context_};
  return WARPLINE_CALL(api_, cuptiSassMetricsDisable, &disable);
}

}  // namespace warpline::cuda
