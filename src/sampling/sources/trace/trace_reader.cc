#include "sampling/sources/trace/trace_reader.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "cuda/errors.h"

namespace warpline::sampling {
namespace {

using recording::Activity;

constexpr size_t kMaxOpenRanges = size_t{1} << 16;

// Later versions of a record only add fields, so each is read as the one that CUDA 12.8 has.
template <typename Record>
const Record& As(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

template <typename Record>
Activity GpuWork(Activity::Kind kind, const Record& record) {
  return {.kind = kind,
          .flags = static_cast<uint8_t>(record.graphId != 0 ? Activity::kGraphNode : 0),
          .gpu = static_cast<uint16_t>(record.deviceId),
          .start_ns = record.start,
          .end_ns = record.end,
          .stream = record.streamId,
          .correlation = record.correlationId};
}

template <typename Record>
Activity Transfer(Activity::Kind kind, const Record& record) {
  Activity activity = GpuWork(kind, record);
  activity.bytes = record.bytes;
  return activity;
}

std::string_view CopyDirection(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return "host to device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return "device to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
      return "host to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
      return "peer to peer";
    default:
      return "device to device";
  }
}

// Frameworks make several such calls for each launch. They explain nothing unless they are slow.
bool IsQuickQuery(std::string_view name, uint64_t ns) {
  constexpr uint64_t kQuickNs = 20'000;
  constexpr std::array<std::string_view, 6> kWords{"Get",       "Peek",    "IsCapturing",
                                                   "SetDevice", "Current", "CaptureMode"};
  return ns < kQuickNs && std::any_of(kWords.begin(), kWords.end(), [&](std::string_view word) {
           return name.find(word) != std::string_view::npos;
         });
}

}  // namespace

void TraceReader::ReadBuffer(uint8_t* buffer, size_t used) {
  CUpti_Activity* record = nullptr;
  const auto next = [&] { return api_.cuptiActivityGetNextRecord(buffer, used, &record); };
  CUptiResult result = next();
  for (; result == CUPTI_SUCCESS; result = next()) Read(*record);
  // A buffer ends with one of these, the second at a record that is incomplete.
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED && result != CUPTI_ERROR_INVALID_KIND) {
    recorder_.AddProblem(cuda::Explain(api_, result, "cuptiActivityGetNextRecord"));
  }
}

bool TraceReader::AddGpuWork(Activity activity, std::string_view name) {
  activity.start_ns = Time(activity.start_ns);
  activity.end_ns = Time(activity.end_ns);
  if (activity.start_ns == 0 || activity.end_ns < activity.start_ns) {
    if (wants_unfinished_work_) recorder_.AddLoss(recording::loss::kUnfinishedActivities);
    return false;
  }
  if (!notes_.IsInGpuStretch(activity)) return false;
  recorder_.AddActivity(activity, name);
  return true;
}

void TraceReader::AddHostWork(Activity activity, std::string_view name) {
  activity.start_ns = Time(activity.start_ns);
  activity.end_ns = Time(activity.end_ns);
  if (activity.start_ns <= activity.end_ns && notes_.IsInHostStretch(activity)) {
    recorder_.AddActivity(activity, name);
  }
}

void TraceReader::Read(const CUpti_Activity& record) {
  const auto copy = [&](const auto& details) {
    if (own_work_.IsOwnStream(details.streamId)) return;
    AddGpuWork(Transfer(Activity::Kind::kCopy, details), CopyDirection(details.copyKind));
  };
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return ReadKernel(As<CUpti_ActivityKernel9>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return copy(As<CUpti_ActivityMemcpy6>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return copy(As<CUpti_ActivityMemcpyPtoP4>(record));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      AddGpuWork(Transfer(Activity::Kind::kMemset, As<CUpti_ActivityMemset4>(record)), {});
      return;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
      return ReadCall(As<CUpti_ActivityAPI>(record));
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return ReadSync(As<CUpti_ActivitySynchronization2>(record));
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT: {
      // The "sync id" is new each time that an event is recorded.
      const auto& event = As<CUpti_ActivityCudaEvent2>(record);
      if (own_work_.IsOwnStream(event.streamId) || !notes_.WasCalledInStretch(event.correlationId))
        return;
      return recorder_.AddActivity({.kind = Activity::Kind::kEventRecord,
                                    .gpu = static_cast<uint16_t>(event.deviceId),
                                    .stream = event.streamId,
                                    .correlation = event.correlationId,
                                    .event = static_cast<uint32_t>(event.cudaEventSyncId)},
                                   {});
    }
    case CUPTI_ACTIVITY_KIND_MARKER:
      return ReadMarker(As<CUpti_ActivityMarker2>(record));
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return ReadOverhead(As<CUpti_ActivityOverhead3>(record));
    default:
      return;
  }
}

void TraceReader::ReadKernel(const CUpti_ActivityKernel9& record) {
  ++kernel_records_;
  TraceNotes::Launch noted = notes_.FindLaunch(record.correlationId);
  const std::string_view mangled = record.name != nullptr ? record.name : "";
  Activity activity = GpuWork(Activity::Kind::kKernel, record);
  if (noted.programmatic) activity.flags |= Activity::kMayOverlapPrevious;
  if (!AddGpuWork(activity, mangled) || noted.passed_over) return;

  // A kernel launched from the GPU has the correlation of its parent.
  if (noted.kernel == nullptr || noted.kernel->key.name != mangled) {
    const KernelTable::Name& name = kernels_.NameOf(mangled);
    if (!name.matches) return;
    noted.kernel = &kernels_.Get(record.deviceId, recording::kUnknownCubin, name);
  } else if (noted.site != nullptr) {
    noted.site->AddTime(record.end - record.start);
  }
  const auto size = [](int32_t value) { return static_cast<uint32_t>(value); };
  kernels_.AddLaunches(*noted.kernel,
                       {{size(record.gridX), size(record.gridY), size(record.gridZ)},
                        {size(record.blockX), size(record.blockY), size(record.blockZ)},
                        size(record.dynamicSharedMemory)},
                       {.in_graph = record.graphId != 0, .traced_ns = record.end - record.start});
}

void TraceReader::ReadCall(const CUpti_ActivityAPI& record) {
  const char* versioned = "";
  api_.cuptiGetCallbackName(record.kind == CUPTI_ACTIVITY_KIND_DRIVER ? CUPTI_CB_DOMAIN_DRIVER_API
                                                                      : CUPTI_CB_DOMAIN_RUNTIME_API,
                            record.cbid, &versioned);
  std::string_view name = versioned != nullptr ? versioned : "";
  name = name.substr(0, name.find('_', 2));  // Such as cudaMemcpy_ptds_v7000.
  if (IsQuickQuery(name, record.end - record.start)) return;
  if (WasOwnCall(record.start, record.end, record.threadId)) return;
  AddHostWork({.kind = Activity::Kind::kCall,
               .start_ns = record.start,
               .end_ns = record.end,
               .thread = record.threadId,
               .correlation = record.correlationId},
              name);
}

void TraceReader::ReadSync(const CUpti_ActivitySynchronization2& record) {
  if (record.returnValue != CUDA_SUCCESS) return;  // A query that found the work unfinished.
  Activity activity{.gpu = notes_.GpuOfContext(record.contextId),
                    .start_ns = record.start,
                    .end_ns = record.end,
                    .stream = record.streamId,
                    .correlation = record.correlationId,
                    .event = static_cast<uint32_t>(record.cudaEventSyncId)};
  switch (record.type) {
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE:
      if (WasOwnCall(record.start, record.end, std::nullopt)) return;
      activity.kind = Activity::Kind::kSyncEvent;
      break;
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT:
      activity.kind = Activity::Kind::kStreamWaitEvent;
      break;
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE:
      activity.kind = Activity::Kind::kSyncStream;
      break;
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE:
      activity.kind = Activity::Kind::kSyncDevice;
      break;
    default:
      return;
  }
  AddHostWork(activity, {});
}

void TraceReader::ReadMarker(const CUpti_ActivityMarker2& record) {
  if ((record.flags & CUPTI_ACTIVITY_FLAG_MARKER_START) != 0) {
    if (open_ranges_.size() == kMaxOpenRanges) {
      return recorder_.AddLoss(recording::loss::kDroppedActivities);
    }
    open_ranges_[record.id] = {record.name != nullptr ? record.name : "", record.timestamp,
                               record.objectId.pt.threadId};
  } else if ((record.flags & CUPTI_ACTIVITY_FLAG_MARKER_END) != 0) {
    const auto range = open_ranges_.extract(record.id);
    if (range.empty()) return;
    AddHostWork({.kind = Activity::Kind::kRange,
                 .start_ns = range.mapped().start_ns,
                 .end_ns = record.timestamp,
                 .thread = range.mapped().thread},
                range.mapped().name);
  }
}

void TraceReader::ReadOverhead(const CUpti_ActivityOverhead3& record) {
  // The other kinds are the driver's own doing, or happen on threads that are not the program's.
  if (record.overheadKind != CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION &&
      record.overheadKind != CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE &&
      record.overheadKind != CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST) {
    return;
  }
  AddHostWork({.kind = Activity::Kind::kProfiler,
               .start_ns = record.start,
               .end_ns = record.end,
               .thread = record.objectId.pt.threadId},
              "CUPTI's own work");
}

}  // namespace warpline::sampling
