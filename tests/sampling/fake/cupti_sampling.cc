// CUPTI's continuous PC sampling.

#include <algorithm>
#include <array>
#include <cstdio>
#include <span>
#include <utility>

#include "tests/sampling/fake/queue.h"
#include "tests/sampling/fake/tools.h"

namespace fake_cuda {
namespace {

// Two totals come first, and then each reason with its twin.
constexpr std::array<std::string_view, 19> kReasons{"barrier",
                                                    "branch_resolving",
                                                    "dispatch_stall",
                                                    "drain",
                                                    "gmma",
                                                    "imc_miss",
                                                    "lg_throttle",
                                                    "long_scoreboard",
                                                    "math_pipe_throttle",
                                                    "membar",
                                                    "mio_throttle",
                                                    "misc",
                                                    "no_instructions",
                                                    "not_selected",
                                                    "selected",
                                                    "short_scoreboard",
                                                    "sleeping",
                                                    "tex_throttle",
                                                    "wait"};
constexpr uint32_t kTotals = 2;
constexpr uint32_t kListedReasons = kTotals + 2 * kReasons.size();
constexpr uint32_t kOverflowingPeriod = 8;

std::string ReasonName(uint32_t position) {
  if (position == 0) return "smsp__pcsamp_sample_count";
  if (position == 1) return "smsp__pcsamp_samples_data_dropped";
  return "smsp__pcsamp_warps_issue_stalled_" + std::string(kReasons[(position - kTotals) / 2]) +
         (position % 2 == 1 ? "_not_issued" : "");
}

// Indices are not positions in the list.
uint32_t ReasonIndex(uint32_t position) { return 100 - position; }

void Decode(Sampler& sampler, uint64_t until_ns) {
  for (auto& batches = sampler.undecoded; !batches.empty() && batches.front().ready_ns <= until_ns;
       batches.pop_front()) {
    for (const Samples& samples : batches.front().behaviour->samples) {
      const uint32_t position =
          kTotals +
          2 * (std::find(kReasons.begin(), kReasons.end(), samples.reason) - kReasons.begin());
      auto& counts = sampler.decoded[{batches.front().symbol, samples.pc}];
      counts[ReasonIndex(0)] += samples.count;
      counts[ReasonIndex(position)] += samples.count;
      if (samples.not_issued != 0) counts[ReasonIndex(position + 1)] += samples.not_issued;
    }
  }
}

void MoveRecords(Sampler& sampler, CUpti_PCSamplingData& data) {
  data.totalNumPcs = 0;
  while (!sampler.decoded.empty() && data.totalNumPcs < data.collectNumPcs) {
    const auto entry = sampler.decoded.extract(sampler.decoded.begin());
    CUpti_PCSamplingPCData& record = data.pPcData[data.totalNumPcs++];
    record.cubinCrc = entry.key().first.crc;
    record.functionName = const_cast<char*>(entry.key().first.name);
    record.pcOffset = entry.key().second;
    const size_t room = record.stallReasonCount;
    record.stallReasonCount = 0;
    if (room < entry.mapped().size()) {
      Violate(Rule::kBadRead, "stallReasonCount was not reset before a read");
      continue;
    }
    for (const auto& [index, count] : entry.mapped()) {
      record.stallReason[record.stallReasonCount++] = {index, count};
    }
  }
  data.remainingNumPcs = sampler.decoded.size();
  data.droppedSamples = std::exchange(sampler.dropped, 0);
  data.nonUsrKernelsTotalSamples = std::exchange(sampler.foreign, 0);
}

CUptiResult SamplerCall(const char* name, CUcontext context, Effect effect,
                        FunctionRef<CUptiResult(Sampler&)> body) {
  return ContextCall(name, context, effect, [&](ContextTools& tools) {
    if (tools.sampler) return body(*tools.sampler);
    Violate(Rule::kWrongOrder, std::string(name) + " before sampling is enabled");
    return CUPTI_ERROR_INVALID_OPERATION;
  });
}

}  // namespace

void YieldSamples(CUcontext context, const Work& work) {
  std::optional<Sampler>& sampler = context->tools.sampler;
  if (!sampler || !sampler->running) return;
  if (sampler->period <= kOverflowingPeriod) sampler->overflowed = true;
  // So that AddressSanitizer sees it if the buffer has been freed.
  if (sampler->configured != nullptr) ++sampler->configured->totalSamples;
  if (work.behaviour == nullptr) {
    if (work.kind == CUPTI_ACTIVITY_KIND_MEMSET) ++sampler->foreign;
    return;
  }
  sampler->dropped += work.behaviour->dropped_samples;
  const ContextTools& tools = context->tools;
  Symbol symbol = work.symbol;
  bool named = !tools.unattributed.contains(symbol);
  if (!named) {
    Violate(Rule::kNeverAttributed,
            std::string(symbol.name) + " was met before sampling was enabled");
  } else if (!work.behaviour->callee.empty()) {
    named = tools.listed_cubins.contains(symbol.crc) || tools.counted.contains(symbol);
    symbol.name = Intern(work.behaviour->callee);
  } else if (TheWorld().machine.cupti_version < 130000 && work.graph_id != 0 && !work.traced) {
    named = tools.listed_cubins.contains(symbol.crc);
  }
  if (!named) {
    for (const Samples& samples : work.behaviour->samples) sampler->foreign += samples.count;
    return;
  }
  const uint64_t lag_ns = std::chrono::nanoseconds(TheWorld().machine.sample_lag).count();
  sampler->undecoded.push_back({work.end_ns, work.end_ns + lag_ns, symbol, work.behaviour});
}

void OverflowSampleBuffers() {
  const Access access;
  for (CUcontext context : TheWorld().contexts) {
    if (auto& sampler = context->tools.sampler) sampler->overflowed = true;
  }
}

extern "C" {

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams* p) {
  return ContextCall(__func__, p->ctx, Effect::kChange, [&](ContextTools& tools) {
    if (tools.sampler) return CUPTI_ERROR_INVALID_OPERATION;
    for (CUcontext other : TheWorld().contexts) {
      if (other->gpu == p->ctx->gpu && other->tools.sampler) {
        Violate(Rule::kWrongOrder, "sampling was enabled in two contexts of one GPU");
      }
    }
    if (std::ranges::count(TheWorld().pm_samplers, p->ctx->gpu, &CUpti_PmSampling_Object::gpu) >
        0) {
      Violate(Rule::kWrongOrder, "PC sampling was enabled beside PM sampling");
    }
    tools.sampler.emplace();
    tools.ever_enabled = TheWorld().trace.refused = true;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams* p) {
  return SamplerCall(__func__, p->ctx, Effect::kChange, [&](const Sampler& sampler) {
    if (sampler.running) RequireIdle("cuptiPCSamplingDisable", p->ctx);
    p->ctx->tools.sampler.reset();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* p) {
  return SamplerCall(__func__, p->ctx, Effect::kRead, [&](const Sampler&) {
    *p->numStallReasons = TheWorld().machine.cupti_knows_gpu ? kListedReasons : 0;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* p) {
  return SamplerCall(__func__, p->ctx, Effect::kRead, [&](const Sampler&) {
    for (uint32_t i = 0; i < std::min<size_t>(p->numStallReasons, kListedReasons); ++i) {
      p->stallReasonIndex[i] = ReasonIndex(i);
      std::snprintf(p->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE, "%s",
                    ReasonName(i).c_str());
    }
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams* p) {
  return SamplerCall(__func__, p->ctx, Effect::kRead, [&](Sampler& sampler) {
    for (auto& setting : std::span(p->pPCSamplingConfigurationInfo, p->numAttributes)) {
      setting.attributeStatus = CUPTI_SUCCESS;
      switch (setting.attributeType) {
        case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD:
          sampler.period = setting.attributeData.samplingPeriodData.samplingPeriod;
          break;
        case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER:
          sampler.configured = static_cast<CUpti_PCSamplingData*>(
              setting.attributeData.samplingDataBufferData.samplingDataBuffer);
          break;
        case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE:
          sampler.reads_fail = TheWorld().machine.sm_version / 10 == 12;
          break;
        case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_WORKER_THREAD_PERIODIC_SLEEP_SPAN:
          sampler.decode_interval_ns =
              uint64_t{1'000'000} *
              setting.attributeData.workerThreadPeriodicSleepSpanData.workerThreadPeriodicSleepSpan;
          break;
        default:
          break;
      }
    }
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams* p) {
  return SamplerCall(__func__, p->ctx, Effect::kChange, [&](Sampler& sampler) {
    RequireIdle("cuptiPCSamplingStart", p->ctx);
    if (p->ctx->tools.counting)
      Violate(Rule::kCountingNeedsSampling, "sampling began while counting");
    return std::exchange(sampler.running, true) ? CUPTI_ERROR_INVALID_OPERATION : CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams* p) {
  return SamplerCall(__func__, p->ctx, Effect::kChange, [&](Sampler& sampler) {
    RequireIdle("cuptiPCSamplingStop", p->ctx);
    HarmCaptures("cuptiPCSamplingStop", p->ctx);
    // The real one does this only if its thread happens to be decoding.
    for (size_t i = 0, count = sampler.undecoded.size(); i < count; ++i) {
      const Sampler::Batch batch = sampler.undecoded[i];
      if (batch.end_ns + sampler.decode_interval_ns > Now()) sampler.undecoded.push_back(batch);
    }
    Decode(sampler, kNever);
    return std::exchange(sampler.running, false) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
  });
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* p) {
  return SamplerCall(__func__, p->ctx, Effect::kRead, [&](Sampler& sampler) {
    if (p->pcSamplingData == sampler.configured) {
      Violate(Rule::kBadRead, "a read into the configured buffer");
    }
    if (sampler.reads_fail) return CUPTI_ERROR_UNKNOWN;
    if (sampler.overflowed) return CUPTI_ERROR_OUT_OF_MEMORY;
    Decode(sampler, Now());
    MoveRecords(sampler, *static_cast<CUpti_PCSamplingData*>(p->pcSamplingData));
    return CUPTI_SUCCESS;
  });
}

}  // extern "C"
}  // namespace fake_cuda
