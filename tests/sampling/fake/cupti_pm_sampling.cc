// CUPTI's PM sampling, and the host's functions for its metrics.

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "tests/sampling/fake/queue.h"
#include "tests/sampling/fake/tools.h"

namespace fake_cuda {
namespace {

constexpr std::array<std::string_view, 8> kPmMetrics{
    "sm__cycles_active.avg",
    "sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed",
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
    "dram__bytes_op_read.sum",
    "dram__bytes_op_write.sum",
    "lts__t_sectors_srcunit_tex.sum",
    "l1tex__t_sectors.sum"};
constexpr size_t kActiveCycles = 0;
constexpr size_t kPercentage = 1;
// What a copy or a memset counts of every other metric in a nanosecond.
constexpr double kRateOfCopies = 1000;

// An image is a header, and then its samples.
struct ImageHeader {
  uint64_t room = 0;
  uint64_t used = 0;
};
struct ImageSample {
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  std::array<double, kPmMetrics.size()> values{};
};

const ImageHeader& HeaderOf(const uint8_t* image) {
  return *reinterpret_cast<const ImageHeader*>(image);
}

const ImageSample& SampleOf(const uint8_t* image, size_t index) {
  return reinterpret_cast<const ImageSample*>(image + sizeof(ImageHeader))[index];
}

size_t PositionOf(std::string_view metric) {
  return std::ranges::find(kPmMetrics, metric) - kPmMetrics.begin();
}

// The work that has ended since the last decode, and that which is running.
std::vector<CUpti_PmSampling_Object::Stretch> TakeWork(CUpti_PmSampling_Object& sampler) {
  auto work = std::exchange(sampler.ended, {});
  for (CUcontext context : TheWorld().contexts) {
    for (const CUstream_st& stream : context->streams) {
      if (context->gpu != sampler.gpu || stream.queue.empty()) continue;
      const Work& first = *stream.queue.front();
      if (first.kind == CUPTI_ACTIVITY_KIND_INVALID) continue;
      work.push_back({StartOfFirst(stream), kNever, first.behaviour});
    }
  }
  return work;
}

ImageSample Measure(std::span<const CUpti_PmSampling_Object::Stretch> work, uint64_t start_ns,
                    uint64_t end_ns) {
  ImageSample sample{Timestamp(start_ns), Timestamp(end_ns)};
  for (const auto& each : work) {
    if (each.start_ns >= end_ns || each.end_ns <= start_ns) continue;
    const auto ns =
        static_cast<double>(std::min(end_ns, each.end_ns) - std::max(start_ns, each.start_ns));
    if (each.behaviour == nullptr) {
      for (double& value : std::span(sample.values).subspan(kPercentage + 1)) {
        value += kRateOfCopies * ns;
      }
      continue;
    }
    sample.values[kActiveCycles] += ns;
    for (const auto& [metric, rate] : each.behaviour->rates) {
      sample.values.at(PositionOf(metric)) += rate * ns;
    }
  }
  sample.values[kPercentage] /= static_cast<double>(end_ns - start_ns);
  return sample;
}

template <typename Object>
bool Holds(const std::list<Object>& objects, const Object* wanted) {
  return std::ranges::any_of(objects, [&](const Object& each) { return &each == wanted; });
}

template <typename Object>
CUptiResult ObjectCall(const char* name, const std::list<Object>& objects, Object* object,
                       FunctionRef<CUptiResult(Object&)> body) {
  return CuptiCall(name, [&] {
    if (TheWorld().in_cupti > 0) {
      Violate(Rule::kTwoThreadsInCupti, std::string(name) + " while another thread is in CUPTI");
    }
    if (Holds(objects, object)) return body(*object);
    Violate(Rule::kDeadHandle, std::string(name) + " on an object that is gone");
    return CUPTI_ERROR_INVALID_PARAMETER;
  });
}

CUptiResult PmCall(const char* name, CUpti_PmSampling_Object* sampler,
                   FunctionRef<CUptiResult(CUpti_PmSampling_Object&)> body) {
  return ObjectCall(name, TheWorld().pm_samplers, sampler, body);
}

CUptiResult HostCall(const char* name, CUpti_Profiler_Host_Object* host,
                     FunctionRef<CUptiResult(CUpti_Profiler_Host_Object&)> body) {
  return ObjectCall(name, TheWorld().pm_hosts, host, body);
}

}  // namespace

void YieldPmCounts(CUcontext context, const Work& work) {
  for (CUpti_PmSampling_Object& sampler : TheWorld().pm_samplers) {
    if (sampler.gpu == context->gpu && work.kind != CUPTI_ACTIVITY_KIND_INVALID) {
      sampler.ended.push_back({work.start_ns, work.end_ns, work.behaviour});
    }
  }
}

void OverflowPmBuffers() {
  const Access access;
  for (CUpti_PmSampling_Object& sampler : TheWorld().pm_samplers) sampler.overflowed = true;
}

extern "C" {

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params* p) {
  return CuptiCall(__func__, [&] {
    p->pHostObject = &TheWorld().pm_hosts.emplace_back();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params* p) {
  return HostCall(__func__, p->pHostObject, [&](const CUpti_Profiler_Host_Object& host) {
    TheWorld().pm_hosts.remove_if([&](const auto& each) { return &each == &host; });
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params* p) {
  return HostCall(__func__, p->pHostObject, [&](CUpti_Profiler_Host_Object& host) {
    for (const char* name : std::span(p->ppMetricNames, p->numMetrics)) {
      if (PositionOf(name) == kPmMetrics.size() ||
          std::ranges::count(TheWorld().machine.missing_counters, name) > 0) {
        return CUPTI_ERROR_INVALID_METRIC_NAME;
      }
      host.metrics.emplace_back(name);
    }
    return CUPTI_SUCCESS;
  });
}

// A configuration has a byte for each metric.
CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params* p) {
  return HostCall(__func__, p->pHostObject, [&](const CUpti_Profiler_Host_Object& host) {
    p->configImageSize = host.metrics.size();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params* p) {
  return HostCall(__func__, p->pHostObject, [&](const CUpti_Profiler_Host_Object& host) {
    std::memset(p->pConfigImage, 1, host.metrics.size());
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params* p) {
  return CuptiCall(__func__, [&] {
    p->numOfPasses = p->configImageSize <= TheWorld().machine.counters_in_a_pass ? 1 : 2;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(
    CUpti_Profiler_Host_EvaluateToGpuValues_Params* p) {
  return HostCall(__func__, p->pHostObject, [&](const CUpti_Profiler_Host_Object& host) {
    for (size_t i = 0; i < p->numMetrics; ++i) {
      const char* const name = p->ppMetricNames[i];
      if (std::ranges::count(host.metrics, name) == 0) return CUPTI_ERROR_INVALID_METRIC_NAME;
      p->pMetricValues[i] = SampleOf(p->pCounterDataImage, p->rangeIndex).values[PositionOf(name)];
    }
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPmSamplingGetCounterAvailability(
    CUpti_PmSampling_GetCounterAvailability_Params* p) {
  return CuptiCall(__func__, [&] {
    p->counterAvailabilityImageSize = 1;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params* p) {
  return CuptiCall(__func__, [&] {
    World& world = TheWorld();
    const auto gpu = static_cast<CUdevice>(p->deviceIndex);
    if (std::ranges::count(world.pm_samplers, gpu, &CUpti_PmSampling_Object::gpu) > 0) {
      return CUPTI_ERROR_INVALID_OPERATION;
    }
    for (CUcontext context : world.contexts) {
      if (context->gpu != gpu) continue;
      // It is not known whether this waits for the device, so it is taken to.
      RequireIdle("cuptiPmSamplingEnable", context);
      if (context->tools.sampler) {
        Violate(Rule::kWrongOrder, "PM sampling was enabled beside PC sampling");
      }
    }
    p->pPmSamplingObject =
        &world.pm_samplers.emplace_back(CUpti_PmSampling_Object{.gpu = gpu, .decoded_ns = Now()});
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params* p) {
  return PmCall(__func__, p->pPmSamplingObject, [&](const CUpti_PmSampling_Object& sampler) {
    TheWorld().pm_samplers.remove_if([&](const auto& each) { return &each == &sampler; });
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* p) {
  return PmCall(__func__, p->pPmSamplingObject, [&](CUpti_PmSampling_Object& sampler) {
    const Machine& machine = TheWorld().machine;
    if (p->configSize > machine.counters_in_a_pass ||
        (machine.sm_version < 86 &&
         p->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL)) {
      return CUPTI_ERROR_NOT_SUPPORTED;
    }
    sampler.interval_ns = p->samplingInterval;  // A cycle takes a nanosecond.
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* p) {
  return PmCall(__func__, p->pPmSamplingObject, [&](CUpti_PmSampling_Object& sampler) {
    sampler.image_samples = p->maxSamples;
    p->counterDataSize = sizeof(ImageHeader) + p->maxSamples * sizeof(ImageSample);
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(
    CUpti_PmSampling_CounterDataImage_Initialize_Params* p) {
  return PmCall(__func__, p->pPmSamplingObject, [&](const CUpti_PmSampling_Object& sampler) {
    *reinterpret_cast<ImageHeader*>(p->pCounterData) = {.room = sampler.image_samples};
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params* p) {
  return PmCall(__func__, p->pPmSamplingObject, [&](CUpti_PmSampling_Object& sampler) {
    if (sampler.interval_ns == 0 || sampler.running) return CUPTI_ERROR_INVALID_OPERATION;
    if (sampler.overflowed) return CUPTI_ERROR_UNKNOWN;
    sampler.running = true;
    sampler.started_ns = Now();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params* p) {
  return PmCall(__func__, p->pPmSamplingObject, [&](CUpti_PmSampling_Object& sampler) {
    if (!std::exchange(sampler.running, false)) return CUPTI_ERROR_INVALID_OPERATION;
    sampler.stopped_ns = Now();
    return CUPTI_SUCCESS;
  });
}

// The first sample reaches back to the last one before the stop, and those that do not fit into the
// image are lost.
CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params* p) {
  return PmCall(__func__, p->pPmSamplingObject, [&](CUpti_PmSampling_Object& sampler) {
    p->overflow = sampler.overflowed ? 1 : 0;
    if (sampler.overflowed) return CUPTI_ERROR_OUT_OF_MEMORY;
    auto& header = *reinterpret_cast<ImageHeader*>(p->pCounterDataImage);
    auto* const samples = reinterpret_cast<ImageSample*>(&header + 1);
    const auto work = TakeWork(sampler);
    const uint64_t until_ns = sampler.running ? Now() : sampler.stopped_ns;
    p->decodeStopReason = CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    for (uint64_t end_ns = std::max(sampler.started_ns, sampler.decoded_ns) + sampler.interval_ns;
         end_ns <= until_ns; end_ns += sampler.interval_ns) {
      const uint64_t start_ns = std::exchange(sampler.decoded_ns, end_ns);
      if (header.used < header.room) {
        samples[header.used++] = Measure(work, start_ns, end_ns);
      } else {
        p->decodeStopReason = CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL;
      }
    }
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* p) {
  return CuptiCall(__func__, [&] {
    p->numTotalSamples = HeaderOf(p->pCounterDataImage).room;
    p->numPopulatedSamples = p->numCompletedSamples = HeaderOf(p->pCounterDataImage).used;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params* p) {
  return PmCall(__func__, p->pPmSamplingObject, [&](const CUpti_PmSampling_Object&) {
    if (p->sampleIndex >= HeaderOf(p->pCounterDataImage).used) return CUPTI_ERROR_INVALID_PARAMETER;
    p->startTimestamp = SampleOf(p->pCounterDataImage, p->sampleIndex).start_ns;
    p->endTimestamp = SampleOf(p->pCounterDataImage, p->sampleIndex).end_ns;
    return CUPTI_SUCCESS;
  });
}

}  // extern "C"
}  // namespace fake_cuda
