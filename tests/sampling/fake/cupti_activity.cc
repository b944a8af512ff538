// CUPTI's activity trace. Records reach the tool only when it flushes.

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/sampling/fake/tools.h"

namespace fake_cuda {
namespace {

uint32_t ThreadId() {
  return static_cast<uint32_t>(TheWorld().trace.system_thread_ids ? gettid() : pthread_self());
}

template <typename T>
void AddRecord(const T& record) {
  Trace& trace = TheWorld().trace;
  if (trace.kinds.contains(record.kind))
    std::memcpy(&trace.records.emplace_back(), &record, sizeof(T));
}

template <typename T>
T WorkRecord(const CUstream_st& stream, const Work& work) {
  T record{.kind = work.kind};
  const bool loses_times = TheWorld().machine.cupti_version < 130000 && !TheWorld().trace.own_clock;
  if (work.end_ns != kNever && !loses_times) {
    record.start = Timestamp(work.start_ns);
    record.end = Timestamp(work.end_ns);
  }
  record.deviceId = stream.context->gpu;
  record.contextId = stream.context->id;
  record.streamId = stream.id;
  record.correlationId = work.correlation;
  record.graphId = work.graph_id;
  return record;
}

// A forced flush hands over the records of work that has not ended, without their times.
void TraceUnfinishedWork() {
  for (CUcontext context : TheWorld().contexts) {
    for (const CUstream_st& stream : context->streams) {
      for (const auto& work : stream.queue) {
        if (std::exchange(work->traced, false)) TraceWork(stream, *work);
      }
    }
  }
}

void Deliver(const Trace& trace) {
  for (size_t done = 0; done < trace.records.size();) {
    uint8_t* buffer = nullptr;
    size_t size = 0;
    size_t most = 0;
    trace.request(&buffer, &size, &most);
    const size_t count = std::min(size / sizeof(Record), trace.records.size() - done);
    if (count == 0) return;
    std::memcpy(buffer, &trace.records[done], count * sizeof(Record));
    trace.complete(nullptr, 0, buffer, size, count * sizeof(Record));
    done += count;
  }
  for (const Trace::KeptBuffer& kept : trace.kept)
    kept.complete(nullptr, 0, kept.buffer, kept.size, 0);
}

// CUPTI has the record of unfinished work in a buffer of the tool's, and keeps that buffer until
// the work has ended. Here it is an empty one.
void KeepBufferForUnfinishedWork(Trace::KeptBuffer kept, CUpti_BuffersCallbackRequestFunc request) {
  if (kept.work.empty()) return;
  size_t most = 0;
  Unlocked([&] { request(&kept.buffer, &kept.size, &most); });
  TheWorld().trace.kept.push_back(std::move(kept));
}

std::vector<std::shared_ptr<const Work>> UnfinishedWork() {
  std::vector<std::shared_ptr<const Work>> unfinished;
  for (CUcontext context : TheWorld().contexts) {
    for (const CUstream_st& stream : context->streams) {
      std::ranges::copy_if(stream.queue, std::back_inserter(unfinished), &Work::traced);
    }
  }
  return unfinished;
}

// Takes the kept buffers that can go back to the tool.
std::vector<Trace::KeptBuffer> TakeFinishedBuffers(bool forced) {
  std::vector<Trace::KeptBuffer> finished;
  for (Trace::KeptBuffer& kept : std::exchange(TheWorld().trace.kept, {})) {
    const bool waits = !forced && std::ranges::count(kept.work, kNever, &Work::end_ns) > 0;
    (waits ? TheWorld().trace.kept : finished).push_back(std::move(kept));
  }
  return finished;
}

CUptiResult TraceSetting(const char* name, FunctionRef<void(Trace&)> body) {
  return CuptiCall(name, [&] {
    body(TheWorld().trace);
    return CUPTI_SUCCESS;
  });
}

CUptiResult RecordFunctions(const char* name, CUcontext context, CUpti_ActivityKind kind, bool on) {
  return ContextCall(name, context, Effect::kRead, [&](ContextTools& tools) {
    if (kind != CUPTI_ACTIVITY_KIND_FUNCTION) return CUPTI_ERROR_INVALID_KIND;
    tools.records_functions = on;
    return CUPTI_SUCCESS;
  });
}

}  // namespace

// The tool's clock is taken to be the steady one. CUPTI's own is far from it.
uint64_t Timestamp(uint64_t ns) {
  return TheWorld().trace.own_clock ? ns + (uint64_t{1} << 60) : ns;
}

void TraceWork(const CUstream_st& stream, const Work& work) {
  if (work.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    auto record = WorkRecord<CUpti_ActivityMemset4>(stream, work);
    record.bytes = work.bytes;
    return AddRecord(record);
  }
  if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    auto record = WorkRecord<CUpti_ActivityMemcpy6>(stream, work);
    record.bytes = work.bytes;
    record.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    return AddRecord(record);
  }
  auto record = WorkRecord<CUpti_ActivityKernel9>(stream, work);
  record.name = work.symbol.name;
  record.gridX = static_cast<int32_t>(work.launch.gridDimX);
  record.gridY = static_cast<int32_t>(work.launch.gridDimY);
  record.gridZ = static_cast<int32_t>(work.launch.gridDimZ);
  record.blockX = static_cast<int32_t>(work.launch.blockDimX);
  record.blockY = static_cast<int32_t>(work.launch.blockDimY);
  record.blockZ = static_cast<int32_t>(work.launch.blockDimZ);
  record.dynamicSharedMemory = static_cast<int32_t>(work.launch.sharedMemBytes);
  AddRecord(record);
}

void TraceCall(CUpti_ActivityKind kind, CUpti_CallbackId id, uint32_t correlation,
               uint64_t start_ns) {
  if (!TheWorld().trace.kinds.contains(kind)) return;
  AddRecord(CUpti_ActivityAPI{.kind = kind,
                              .cbid = id,
                              .start = Timestamp(start_ns),
                              .end = Timestamp(Now()),
                              .threadId = ThreadId(),
                              .correlationId = correlation});
}

void TraceEvent(const Call& call, CUstream stream, CUevent event) {
  CUpti_ActivityCudaEvent2 record{.kind = CUPTI_ACTIVITY_KIND_CUDA_EVENT};
  record.correlationId = call.correlation;
  record.deviceId = call.context->gpu;
  record.streamId = stream->id;
  record.cudaEventSyncId = event->sync_id;
  AddRecord(record);
}

void TraceSync(const Call& call, CUpti_ActivitySynchronizationType type, CUstream stream,
               CUevent event, uint64_t start_ns) {
  CUpti_ActivitySynchronization2 record{.kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, .type = type};
  record.start = Timestamp(start_ns);
  record.end = Timestamp(Now());
  record.correlationId = call.correlation;
  record.contextId = call.context->id;
  record.streamId = stream != nullptr ? stream->id : CUPTI_SYNCHRONIZATION_INVALID_VALUE;
  record.cudaEventSyncId = event != nullptr ? event->sync_id : CUPTI_SYNCHRONIZATION_INVALID_VALUE;
  AddRecord(record);
}

void InRange(const std::string& name, const std::function<void()>& body) {
  const Access access;
  CUpti_ActivityMarker2 record{.kind = CUPTI_ACTIVITY_KIND_MARKER,
                               .flags = CUPTI_ACTIVITY_FLAG_MARKER_START,
                               .timestamp = Timestamp(Now()),
                               .id = ++TheWorld().last_id,
                               .name = Intern(name)};
  record.objectId.pt.threadId = ThreadId();
  AddRecord(record);
  Unlocked(body);
  record.flags = CUPTI_ACTIVITY_FLAG_MARKER_END;
  record.timestamp = Timestamp(Now());
  record.name = nullptr;
  AddRecord(record);
}

void DropActivityRecords(size_t count) {
  const Access access;
  TheWorld().trace.dropped += count;
}

extern "C" {

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  return TraceSetting(__func__, [&](Trace& trace) {
    trace.system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  });
}

CUptiResult cuptiGetTimestamp(uint64_t* ns) {
  return CuptiCall(__func__, [&] {
    *ns = Timestamp(Now());
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc /*clock*/) {
  return TraceSetting(__func__, [](Trace& trace) { trace.own_clock = false; });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return TraceSetting(__func__, [&](Trace& trace) {
    trace.request = request;
    trace.complete = complete;
  });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return CuptiCall(__func__, [&] {
    Trace& trace = TheWorld().trace;
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && trace.refused) {
      return CUPTI_ERROR_NOT_COMPATIBLE;
    }
    trace.kinds.insert(kind);
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return TraceSetting(__func__, [&](Trace& trace) { trace.kinds.erase(kind); });
}

CUptiResult cuptiActivityEnableContext(CUcontext context, CUpti_ActivityKind kind) {
  return RecordFunctions(__func__, context, kind, true);
}

CUptiResult cuptiActivityDisableContext(CUcontext context, CUpti_ActivityKind kind) {
  return RecordFunctions(__func__, context, kind, false);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  return CuptiCall(__func__, [&] {
    Trace& trace = TheWorld().trace;
    if (trace.request == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
    const bool forced = flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    if (forced) TraceUnfinishedWork();
    const Trace taken{.request = trace.request,
                      .complete = trace.complete,
                      .records = std::exchange(trace.records, {}),
                      .kept = TakeFinishedBuffers(forced)};
    KeepBufferForUnfinishedWork({.complete = trace.complete, .work = UnfinishedWork()},
                                trace.request);
    Unlocked([&] { Deliver(taken); });
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  return CuptiCall(__func__, [&] {
    uint8_t* next =
        *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + sizeof(Record);
    if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = reinterpret_cast<CUpti_Activity*>(next);
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/,
                                              size_t* dropped) {
  return TraceSetting(__func__, [&](Trace& trace) { *dropped = std::exchange(trace.dropped, 0); });
}

}  // extern "C"
}  // namespace fake_cuda
