// The driver's calls for streams, their capture, and events.

#include <utility>

#include "tests/sampling/fake/queue.h"
#include "tests/sampling/fake/tools.h"

namespace fake_cuda {
namespace {

bool Ended(CUevent event) { return event->mark == nullptr || event->mark->end_ns != kNever; }

CUresult CheckEvent(const Call& call, CUevent event) {
  if (event->context_id != 0 && event->context_id == event->context->id)
    return event->context->fault;
  Violate(Rule::kDeadHandle, std::string(call.name) + " on an event that is gone");
  return CUDA_ERROR_INVALID_HANDLE;
}

// A query is one of the calls that only the relaxed mode allows beside a capture.
CUresult Query(const Call& call, CUevent event) {
  if (const CUresult result = CheckEvent(call, event)) return result;
  const CUstreamCaptureMode mode = ThisThread().capture_mode;
  const bool harmed = HarmCaptures(call.name, event->context, [&](const CUstream_st& stream) {
    if (mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
    if (stream.capturer == std::this_thread::get_id()) {
      return stream.capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    }
    return mode == CU_STREAM_CAPTURE_MODE_GLOBAL && stream.capture_mode == mode;
  });
  if (harmed) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  return Ended(event) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

}  // namespace

void LimitSms(void* stream, uint32_t sms) {
  const Access access;
  static_cast<CUstream>(stream)->green_sms = sms;
}

extern "C" {

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return DriverCall(__func__, Needs::kContext, {stream}, [&](const Call& call) {
    *stream = AddStream(call.context, flags != CU_STREAM_NON_BLOCKING);
    (*stream)->is_tools = ThisThread().callbacks > 0;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return DriverCall(__func__, Needs::kNothing, {stream}, [&](const Call&) {
    stream->capture = nullptr;
    stream->is_tools = false;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return DriverCall(__func__, Needs::kContext, {handle}, [&](const Call& call) {
    const uint64_t start_ns = Now();
    CUstream stream = StreamOf(call, handle);
    WaitUntil(call, [&] { return stream->queue.empty(); });
    TraceSync(call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE, stream, nullptr,
              start_ns);
    return call.context->fault;
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned /*flags*/) {
  return DriverCall(__func__, Needs::kContext, {handle, event}, [&](const Call& call) {
    CUstream stream = StreamOf(call, handle);
    if (event->mark != nullptr) Submit(stream, {.after = {event->mark}});
    TraceSync(call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT, stream, event, Now());
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return DriverCall(__func__, Needs::kContext, {handle}, [&](const Call& call) {
    CUstream stream = StreamOf(call, handle);
    if (stream->capture != nullptr) return CUDA_ERROR_ILLEGAL_STATE;
    stream->capture = &TheWorld().graphs.emplace_back();
    stream->capture_mode = mode;
    stream->capturer = std::this_thread::get_id();
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return DriverCall(__func__, Needs::kContext, {handle, graph}, [&](const Call& call) {
    CUstream stream = StreamOf(call, handle);
    *graph = std::exchange(stream->capture, nullptr);
    if (std::exchange(stream->invalidated, false)) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return *graph != nullptr ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
  });
}

CUresult cuStreamGetGreenCtx(CUstream handle, CUgreenCtx* green) {
  return DriverCall(__func__, Needs::kContext, {handle, green}, [&](const Call& call) {
    CUstream stream = StreamOf(call, handle);
    *green = stream->green_sms != 0 ? reinterpret_cast<CUgreenCtx>(stream) : nullptr;
    return CUDA_SUCCESS;
  });
}

CUresult cuGreenCtxGetDevResource(CUgreenCtx green, CUdevResource* resource,
                                  CUdevResourceType /*type*/) {
  return DriverCall(__func__, Needs::kNothing, {green, resource}, [&](const Call&) {
    resource->sm.smCount = reinterpret_cast<CUstream>(green)->green_sms;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return DriverCall(__func__, Needs::kContext, {handle, status}, [&](const Call& call) {
    CUstream stream = StreamOf(call, handle);
    const auto& all = call.context->streams;
    for (const CUstream_st& other : all) {
      if (stream == &all.front() && other.blocking && other.capture != nullptr) {
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
      }
    }
    *status = stream->capture != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                         : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
  });
}

// NOLINTNEXTLINE(readability-identifier-naming): the driver's name.
CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus* status,
                                   cuuint64_t* /*id*/, CUgraph* /*graph*/, const CUgraphNode** ends,
                                   const CUgraphEdgeData** /*edges*/, size_t* count) {
  return DriverCall(__func__, Needs::kContext, {handle, status}, [&](const Call& call) {
    CUgraph graph = StreamOf(call, handle)->capture;
    thread_local CUgraphNode last = nullptr;
    *status = graph != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    *count = graph != nullptr && !graph->nodes.empty() ? 1 : 0;
    if (*count != 0) last = &graph->nodes.back();
    *ends = &last;
    return CUDA_SUCCESS;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return DriverCall(__func__, Needs::kNothing, {mode}, [&](const Call&) {
    std::swap(*mode, ThisThread().capture_mode);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return DriverCall(__func__, Needs::kContext, {event}, [&](const Call& call) {
    *event = &TheWorld().events.emplace_back(CUevent_st{call.context, call.context->id});
    return CUDA_SUCCESS;
  });
}

CUresult cuEventDestroy(CUevent event) {
  return DriverCall(__func__, Needs::kNothing, {event}, [&](const Call& call) {
    const CUresult result = CheckEvent(call, event);
    *event = {};
    return result;
  });
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return DriverCall(__func__, Needs::kContext, {event, handle}, [&](const Call& call) {
    if (const CUresult result = CheckEvent(call, event)) return result;
    CUstream stream = StreamOf(call, handle);
    if (stream->context != event->context) return CUDA_ERROR_INVALID_HANDLE;
    if (stream->capture != nullptr) {
      if (ThisThread().callbacks > 0) Violate(Rule::kCaptureHarmed, "a tool's event was captured");
      return CUDA_SUCCESS;
    }
    if (ThisThread().in_dependent_launch && !stream->is_tools) {
      Violate(Rule::kInsertion, "a tool's event beside a dependent launch");
    }
    event->mark = Submit(stream, {});
    event->sync_id = ++TheWorld().last_id;
    TraceEvent(call, stream, event);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return DriverCall(__func__, Needs::kNothing, {context, event}, [&](const Call& call) {
    if (const CUresult result = CheckEvent(call, event)) return result;
    if (HarmCaptures(call.name, context)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    Work mark;
    for (const CUstream_st& stream : context->streams) {
      if (!stream.queue.empty()) mark.after.push_back(stream.queue.back());
    }
    // No thread has this id. The mark holds up none of the program's streams.
    CUstream& hidden = context->per_thread_streams[std::thread::id()];
    if (hidden == nullptr) hidden = AddStream(context, false);
    event->mark = Submit(hidden, std::move(mark));
    return CUDA_SUCCESS;
  });
}

CUresult cuEventQuery(CUevent event) {
  return DriverCall(__func__, Needs::kNothing, {event},
                    [&](const Call& call) { return Query(call, event); });
}

CUresult cuEventSynchronize(CUevent event) {
  return DriverCall(__func__, Needs::kContext, {event}, [&](const Call& call) {
    const uint64_t start_ns = Now();
    WaitUntil(call, [&] { return Ended(event); });
    TraceSync(call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE, nullptr, event,
              start_ns);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventElapsedTime(float* ms, CUevent start, CUevent end) {
  return DriverCall(__func__, Needs::kNothing, {ms, start, end}, [&](const Call& call) {
    for (CUevent event : {start, end}) {
      if (const CUresult result = Query(call, event)) return result;
      if (event->mark == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    }
    const auto ns = static_cast<int64_t>(end->mark->end_ns - start->mark->end_ns);
    *ms = static_cast<float>(static_cast<double>(ns) / 1e6);
    return CUDA_SUCCESS;
  });
}

}  // extern "C"
}  // namespace fake_cuda
