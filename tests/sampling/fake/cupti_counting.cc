// CUPTI's SASS metrics.

#include <cupti_profiler_target.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "tests/sampling/fake/queue.h"
#include "tests/sampling/fake/tools.h"

namespace fake_cuda {
namespace {

// A metric's id is its position.
constexpr std::array<std::string_view, 11> kMetrics{"inst_executed_op_shared",
                                                    "inst_executed",
                                                    "thread_inst_executed",
                                                    "thread_inst_executed_pred_on",
                                                    "inst_executed_op_global",
                                                    "sectors_mem_global",
                                                    "sectors_mem_global_ideal",
                                                    "sectors_mem_local",
                                                    "l1tex_pipe_lsu_wavefronts_mem_shared",
                                                    "l1tex_pipe_lsu_wavefronts_mem_shared_ideal",
                                                    "branch_targets_threads_divergent"};

std::vector<CUpti_SassMetrics_MetricDetails> OfferedMetrics() {
  const auto& missing = TheWorld().machine.missing_metrics;
  std::vector<CUpti_SassMetrics_MetricDetails> offered;
  for (uint64_t id = 0; id < kMetrics.size(); ++id) {
    if (std::find(missing.begin(), missing.end(), kMetrics[id]) != missing.end()) continue;
    offered.push_back({id, Intern("smsp__sass_" + std::string(kMetrics[id])), ""});
  }
  return offered;
}

bool TracingKernels() {
  return TheWorld().trace.kinds.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

CUptiResult WindowCall(const char* name, CUcontext context, Effect effect,
                       FunctionRef<void(ContextTools&)> body) {
  return ContextCall(name, context, effect, [&](ContextTools& tools) {
    if (!tools.counting) {
      Violate(Rule::kWrongOrder, std::string(name) + " while counting is off");
      return CUPTI_ERROR_INVALID_OPERATION;
    }
    RequireIdle(name, context);
    HarmCaptures(name, context);
    body(tools);
    return CUPTI_SUCCESS;
  });
}

}  // namespace

void YieldCounts(CUcontext context, const Work& work) {
  const std::vector<uint64_t>& configured = TheWorld().metric_configs[context->gpu];
  for (const auto& [metric, by_pc] : work.behaviour->counts) {
    for (const auto& [pc, value] : by_pc) {
      for (const uint64_t id : configured) {
        context->tools.counts[{work.symbol, pc, id}] +=
            kMetrics[id] == metric && !TracingKernels() ? value * BlocksOf(work.launch) : 0;
      }
    }
  }
}

extern "C" {

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* /*p*/) {
  return CuptiCall(__func__, [] { return CUPTI_SUCCESS; });
}

CUptiResult cuptiProfilerDeInitialize(CUpti_Profiler_DeInitialize_Params* /*p*/) {
  return CuptiCall(__func__, [] {
    if (TheWorld().machine.cupti_version < 130000) Detach();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params* p) {
  return ContextCall(__func__, p->ctx, Effect::kChange, [&](const ContextTools&) {
    RequireIdle("cuptiProfilerGetCounterAvailability", p->ctx);
    p->counterAvailabilityImageSize = 1;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* p) {
  return CuptiCall(__func__, [&] {
    p->pChipName = "FAKE100";
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiSassMetricsGetNumOfMetrics(CUpti_SassMetrics_GetNumOfMetrics_Params* p) {
  return CuptiCall(__func__, [&] {
    p->numOfMetrics = OfferedMetrics().size();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiSassMetricsGetMetrics(CUpti_SassMetrics_GetMetrics_Params* p) {
  return CuptiCall(__func__, [&] {
    const auto offered = OfferedMetrics();
    std::copy_n(offered.begin(), std::min(offered.size(), p->numOfMetrics), p->pMetricsList);
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params* p) {
  return CuptiCall(__func__, [&] {
    if (TheWorld().unset_configs.contains(p->deviceIndex)) return CUPTI_ERROR_OUT_OF_MEMORY;
    const auto [config, added] = TheWorld().metric_configs.try_emplace(p->deviceIndex);
    if (!added) return CUPTI_ERROR_INVALID_OPERATION;
    for (const auto& metric : std::span(p->pConfigs, p->numOfMetricConfig)) {
      config->second.push_back(metric.metricId);
    }
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiSassMetricsUnsetConfig(CUpti_SassMetricsUnsetConfig_Params* p) {
  return CuptiCall(__func__, [&] {
    if (TheWorld().metric_configs.erase(p->deviceIndex) == 0) return CUPTI_ERROR_INVALID_OPERATION;
    TheWorld().counted_contexts.erase(p->deviceIndex);
    TheWorld().unset_configs.insert(p->deviceIndex);
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params* p) {
  return ContextCall(__func__, p->ctx, Effect::kChange, [&](ContextTools& tools) {
    if (tools.counting || !TheWorld().metric_configs.contains(p->ctx->gpu)) {
      Violate(Rule::kWrongOrder, "cuptiSassMetricsEnable twice, or with no configuration");
      return CUPTI_ERROR_INVALID_OPERATION;
    }
    if (!tools.sampler || tools.sampler->running) {
      Violate(Rule::kCountingNeedsSampling, "counting needs sampling to be enabled and stopped");
    }
    const char* const second_run = std::getenv("WARPLINE_RUN_COUNTS_ONLY");
    if (TheWorld().instrumentation_forbidden || (second_run != nullptr && *second_run == '0')) {
      Violate(Rule::kInstrumented, "kernels were instrumented in a run that is profiled");
    }
    if (TracingKernels()) Violate(Rule::kCountingWhileTracing, "counts are zero while tracing");
    RequireIdle("cuptiSassMetricsEnable", p->ctx);
    HarmCaptures("cuptiSassMetricsEnable", p->ctx);
    for (auto& [key, value] : tools.counts) value = 0;
    tools.counting = true;
    TheWorld().counted_contexts[p->ctx->gpu] = p->ctx;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params* p) {
  return WindowCall(__func__, p->ctx, Effect::kChange,
                    [](ContextTools& tools) { tools.counting = false; });
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params* p) {
  return ContextCall(__func__, p->ctx, Effect::kRead, [&](const ContextTools& tools) {
    p->numOfPatchedInstructionRecords = tools.counts.size();
    p->numOfInstances = 1;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params* p) {
  return WindowCall(__func__, p->ctx, Effect::kRead, [&](const ContextTools& tools) {
    auto count = tools.counts.begin();
    for (auto& record : std::span(p->pMetricsData, p->numOfPatchedInstructionRecords)) {
      if (count == tools.counts.end()) return;
      const auto& [symbol, pc, metric] = count->first;
      record.cubinCrc = static_cast<uint32_t>(symbol.crc);
      record.functionName = symbol.name;
      record.pcOffset = pc;
      record.pInstanceValues[0] = {metric, count++->second};
    }
  });
}

}  // extern "C"
}  // namespace fake_cuda
