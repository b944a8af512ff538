#include "tests/sampling/fake/queue.h"

#include <algorithm>
#include <utility>

#include "tests/sampling/fake/tools.h"

namespace fake_cuda {
namespace {

// Ends the first work of `stream`, if its time has come.
bool EndFirst(CUstream_st& stream, uint64_t now_ns) {
  if (stream.queue.empty()) return false;
  Work& work = *stream.queue.front();
  const uint64_t start_ns = StartOfFirst(stream);
  if (start_ns == kNever) return false;
  const uint64_t end_ns = std::max(start_ns + work.duration_ns, work.released_ns);
  if (end_ns > now_ns) return false;

  work.after.clear();
  work.start_ns = start_ns;
  work.end_ns = stream.free_ns = end_ns;
  if (work.behaviour != nullptr) {
    ++TheWorld().runs[work.symbol.name];
    for (const auto& [address, values] : work.behaviour->writes) {
      WriteMemory(address,
                  {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(int32_t)});
    }
    if (work.behaviour->faults) stream.context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  if (work.effect) work.effect();
  if (work.sampled) YieldSamples(stream.context, work);
  if (work.counted) YieldCounts(stream.context, work);
  YieldPmCounts(stream.context, work);
  if (work.traced) TraceWork(stream, work);
  stream.queue.pop_front();
  return true;
}

std::shared_ptr<const Behaviour> BehaviourOf(const char* kernel) {
  auto& behaviour = TheWorld().behaviours[kernel];
  if (behaviour == nullptr) behaviour = std::make_shared<Behaviour>();
  return behaviour;
}

}  // namespace

uint64_t StartOfFirst(const CUstream_st& stream) {
  const Work& work = *stream.queue.front();
  uint64_t start_ns = std::max(work.start_ns, stream.free_ns);
  for (const auto& earlier : work.after) start_ns = std::max(start_ns, earlier->end_ns);
  return start_ns;
}

void Advance() {
  const uint64_t now_ns = Now();
  for (CUcontext context : TheWorld().contexts) {
    for (bool progress = true; std::exchange(progress, false);) {
      for (CUstream_st& stream : context->streams) progress |= EndFirst(stream, now_ns);
    }
  }
}

void ReleaseWork() {
  const World& world = TheWorld();
  for (CUcontext context : world.contexts) {
    for (const CUstream_st& stream : context->streams) {
      for (const auto& work : stream.queue) {
        if (work->released_ns == kNever && !world.held.contains(work->symbol.name)) {
          work->released_ns = Now();
        }
      }
    }
  }
}

CUstream AddStream(CUcontext context, bool blocking) {
  return &context->streams.emplace_back(
      CUstream_st{.context = context, .id = ++TheWorld().last_id, .blocking = blocking});
}

CUstream StreamOf(const Call& call, CUstream handle) {
  if (handle == CU_STREAM_PER_THREAD || (handle == nullptr && call.name.ends_with("_ptsz"))) {
    CUstream& own = call.context->per_thread_streams[std::this_thread::get_id()];
    if (own == nullptr) own = AddStream(call.context, true);
    return own;
  }
  return handle == nullptr || handle == CU_STREAM_LEGACY ? &call.context->streams.front() : handle;
}

std::shared_ptr<const Work> Submit(CUstream stream, Work work) {
  CUcontext context = stream->context;
  CUstream legacy = &context->streams.front();
  if (stream == legacy) {
    HarmCaptures("work in the legacy stream", context,
                 [](const CUstream_st& other) { return other.blocking; });
  }
  for (const CUstream_st& other : context->streams) {
    const bool ordered = stream == legacy ? other.blocking : stream->blocking && &other == legacy;
    if (ordered && &other != stream && !other.queue.empty())
      work.after.push_back(other.queue.back());
  }
  work.start_ns = Now();
  work.sampled = work.kind != CUPTI_ACTIVITY_KIND_INVALID && !stream->is_tools &&
                 context->tools.sampler && context->tools.sampler->running;
  work.traced = TheWorld().trace.kinds.contains(work.kind);
  return stream->queue.emplace_back(std::make_shared<Work>(std::move(work)));
}

CUresult SubmitKernel(const Call& call, CUstream stream, const CUDA_KERNEL_NODE_PARAMS& launch,
                      const CUgraphExec_st* graph) {
  World& world = TheWorld();
  CUcontext context = stream->context;
  CUfunction function = LoadedFunction(context, launch.func);
  if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  const Symbol symbol{function->module->crc, function->name};
  const bool announced = (graph == nullptr || graph->kernels.size() == 1) &&
                         Subscribed(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_PROFILED);
  const auto listed = context->tools.listed_cubins.find(symbol.crc);
  if ((listed != context->tools.listed_cubins.end() && !listed->second) ||
      (!context->tools.ever_enabled && (announced || (graph != nullptr && world.attached)))) {
    context->tools.unattributed.insert(symbol);
  }
  if (announced) RaiseResource(CUPTI_CBID_RESOURCE_MODULE_PROFILED, context, function->module);

  const std::shared_ptr<const Behaviour> behaviour = BehaviourOf(symbol.name);
  const bool counted = context->tools.counting;
  if (counted) context->tools.counted.insert(symbol);
  const uint64_t duration_ns =
      behaviour->duration.count() + behaviour->duration_per_block.count() * BlocksOf(launch);
  Submit(stream, {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                  .duration_ns = duration_ns * (counted ? behaviour->counting_slowdown : 1),
                  .released_ns = world.held.contains(symbol.name) ? kNever : 0,
                  .correlation = call.correlation,
                  .graph_id = graph != nullptr ? graph->id : 0,
                  .counted = counted,
                  .symbol = symbol,
                  .launch = launch,
                  .behaviour = behaviour});
  return CUDA_SUCCESS;
}

bool Busy(CUcontext context) {
  return std::any_of(context->streams.begin(), context->streams.end(),
                     [](const CUstream_st& stream) { return !stream.queue.empty(); });
}

void RequireIdle(const char* call, CUcontext context) {
  if (Busy(context)) Violate(Rule::kWaitsForDevice, std::string(call) + " on a busy device");
}

void WaitUntil(const Call& call, FunctionRef<bool()> done) {
  const uint64_t deadline_ns = Now() + std::chrono::nanoseconds(TheWorld().machine.hang).count();
  for (Advance(); !done();) {
    if (Now() > deadline_ns) {
      return Violate(Rule::kProgramHangs, std::string(call.name) + " does not return");
    }
    Unlocked([] { std::this_thread::sleep_for(std::chrono::microseconds(50)); });
  }
}

bool HarmCaptures(std::string_view call, CUcontext context,
                  FunctionRef<bool(const CUstream_st&)> affected) {
  bool harmed = false;
  for (CUstream_st& stream : context->streams) {
    if (stream.capture != nullptr && affected(stream)) harmed = stream.invalidated = true;
  }
  if (harmed) Violate(Rule::kCaptureHarmed, std::string(call) + " invalidated a stream capture");
  return harmed;
}

}  // namespace fake_cuda
