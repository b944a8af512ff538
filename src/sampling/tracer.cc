#include "sampling/tracer.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "sampling/clock.h"
#include "sampling/errors.h"

namespace warpline::sampling {
namespace {

using recording::Activity;

constexpr size_t kTraceBufferBytes = size_t{1} << 20;
constexpr size_t kNotedLaunches = size_t{1} << 16;
constexpr size_t kMaxOpenRanges = size_t{1} << 16;

constexpr std::array kTracedKinds{
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_RUNTIME,
    CUPTI_ACTIVITY_KIND_DRIVER,
    CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
    CUPTI_ACTIVITY_KIND_CUDA_EVENT,
    CUPTI_ACTIVITY_KIND_MARKER,
    CUPTI_ACTIVITY_KIND_OVERHEAD,
};

// CUPTI's buffer callbacks take no argument of ours, and may come after the tracer has gone.
constinit std::mutex reading_tracer_mutex;
constinit Tracer* reading_tracer = nullptr;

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

Tracer::Tracer(const CudaApi& api, KernelTable& kernels, Facts& facts)
    : api_(api), kernels_(kernels), facts_(facts), launches_(kNotedLaunches) {}

Tracer::~Tracer() {
  const std::lock_guard lock(reading_tracer_mutex);
  if (reading_tracer == this) reading_tracer = nullptr;
}

absl::Status Tracer::Enable() {
  {
    const std::lock_guard lock(reading_tracer_mutex);
    reading_tracer = this;
  }
  WARPLINE_RETURN_IF_ERROR(
      WARPLINE_CALL(api_, cuptiSetThreadIdType, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  // CUPTI's own clock is the time of day, which can step.
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiActivityRegisterTimestampCallback, &NowNs));
  WARPLINE_RETURN_IF_ERROR(
      WARPLINE_CALL(api_, cuptiActivityRegisterCallbacks, &OnBufferWanted, &OnBufferFull));
  for (const CUpti_ActivityKind kind : kTracedKinds) {
    WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiActivityEnable, kind));
  }
  // Reading resets the count, which may be left from an earlier trace.
  size_t dropped = 0;
  api_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  return absl::OkStatus();
}

void Tracer::Disable() {
  for (const CUpti_ActivityKind kind : kTracedKinds) api_.cuptiActivityDisable(kind);
}

void Tracer::Resume() {
  const std::lock_guard lock(mutex_);
  if (stretches_.empty() || stretches_.back().host_end_ns != UINT64_MAX) {
    stretches_.push_back({NowNs()});
  }
}

void Tracer::PauseHost() {
  const std::lock_guard lock(mutex_);
  if (stretches_.empty()) return;
  stretches_.back().host_end_ns = std::min(stretches_.back().host_end_ns, NowNs());
}

void Tracer::PauseGpu() {
  const std::lock_guard lock(mutex_);
  if (stretches_.empty()) return;
  stretches_.back().gpu_end_ns = std::min(stretches_.back().gpu_end_ns, NowNs());
}

void Tracer::NoteContext(CUcontext context, uint32_t gpu) {
  uint32_t id = 0;
  if (api_.cuptiGetContextId(context, &id) != CUPTI_SUCCESS) return;
  const std::lock_guard lock(mutex_);
  gpus_[id] = gpu;
}

uint16_t Tracer::GpuOfContext(uint32_t id) {
  const std::lock_guard lock(mutex_);
  const auto known = gpus_.find(id);
  return known != gpus_.end() ? known->second : UINT16_MAX;  // A GPU on which nothing ran.
}

void Tracer::NoteLaunch(const NotedLaunch& launch) {
  const std::lock_guard lock(mutex_);
  launches_[launch.correlation % kNotedLaunches] = launch;
}

void Tracer::NoteOwnCalls(bool begins) {
  const std::lock_guard lock(mutex_);
  const auto thread = static_cast<uint32_t>(gettid());
  if (begins) return own_stretches_[thread].push_back({.begin_ns = NowNs()});
  const auto own = own_stretches_.find(thread);
  if (own != own_stretches_.end() && !own->second.empty()) own->second.back().end_ns = NowNs();
}

void Tracer::NoteOwnStream(uint32_t id) {
  const std::lock_guard lock(mutex_);
  own_streams_.push_back(id);
}

bool Tracer::WasOwnCall(uint64_t start_ns, uint64_t end_ns, std::optional<uint32_t> thread) {
  const std::lock_guard lock(mutex_);
  return std::any_of(own_stretches_.begin(), own_stretches_.end(), [&](const auto& entry) {
    const std::vector<OwnStretch>& stretches = entry.second;
    if (thread && *thread != entry.first) return false;
    const auto after =
        std::partition_point(stretches.begin(), stretches.end(),
                             [&](const OwnStretch& each) { return each.begin_ns <= start_ns; });
    return after != stretches.begin() && std::prev(after)->end_ns >= end_ns;
  });
}

bool Tracer::IsOwnStream(uint32_t id) {
  const std::lock_guard lock(mutex_);
  return std::find(own_streams_.begin(), own_streams_.end(), id) != own_streams_.end();
}

void Tracer::Flush(bool all) {
  if (absl::Status status =
          WARPLINE_CALL(api_, cuptiActivityFlushAll, all ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
      !status.ok()) {
    facts_.AddProblem(status);
  }
  size_t dropped = 0;
  if (absl::Status status =
          WARPLINE_CALL(api_, cuptiActivityGetNumDroppedRecords, nullptr, 0, &dropped);
      !status.ok()) {
    facts_.AddProblem(Error(
        "activities_dropped_unknown",
        absl::StrCat("It is unknown whether timeline records were dropped. ", status.message())));
  }
  facts_.AddLoss(recording::loss::kDroppedActivities, dropped);
}

void Tracer::OnBufferWanted(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = new (std::nothrow) uint8_t[kTraceBufferBytes];
  *size = *buffer != nullptr ? kTraceBufferBytes : 0;
  *max_records = 0;
}

void Tracer::OnBufferFull(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer,
                          size_t /*size*/, size_t used) {
  const std::unique_ptr<uint8_t[]> owned(buffer);
  const std::lock_guard lock(reading_tracer_mutex);
  Tracer* const self = reading_tracer;
  if (self == nullptr) return;
  CUpti_Activity* record = nullptr;
  try {
    const auto next = [&] { return self->api_.cuptiActivityGetNextRecord(buffer, used, &record); };
    CUptiResult result = next();
    for (; result == CUPTI_SUCCESS; result = next()) self->Read(*record);
    // A buffer ends with one of these, the second at a record that is incomplete.
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED && result != CUPTI_ERROR_INVALID_KIND) {
      self->facts_.AddProblem(Explain(self->api_, result, "cuptiActivityGetNextRecord"));
    }
  } catch (const std::bad_alloc&) {
    reading_tracer = nullptr;  // No exception may reach CUPTI.
  }
}

bool Tracer::Covers(const Activity& activity, uint64_t Stretch::*end) {
  const std::lock_guard lock(mutex_);
  const auto after = std::partition_point(
      stretches_.begin(), stretches_.end(),
      [&](const Stretch& stretch) { return stretch.begin_ns <= activity.end_ns; });
  return after != stretches_.begin() && activity.start_ns <= (*std::prev(after)).*end;
}

bool Tracer::AddGpuWork(const Activity& activity, std::string_view name) {
  if (activity.start_ns == 0 || activity.end_ns < activity.start_ns) {
    facts_.AddLoss(recording::loss::kUnfinishedActivities);
    return false;
  }
  if (!Covers(activity, &Stretch::gpu_end_ns)) return false;
  facts_.AddActivity(activity, name);
  return true;
}

void Tracer::AddHostWork(const Activity& activity, std::string_view name) {
  if (activity.start_ns <= activity.end_ns && Covers(activity, &Stretch::host_end_ns)) {
    facts_.AddActivity(activity, name);
  }
}

void Tracer::Read(const CUpti_Activity& record) {
  const auto copy = [&](const auto& details) {
    if (IsOwnStream(details.streamId)) return;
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
      if (IsOwnStream(event.streamId)) return;
      return facts_.AddActivity({.kind = Activity::Kind::kEventRecord,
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

void Tracer::ReadKernel(const CUpti_ActivityKernel9& record) {
  NotedLaunch noted;
  {
    const std::lock_guard lock(mutex_);
    noted = launches_[record.correlationId % kNotedLaunches];
  }
  const std::string_view mangled = record.name != nullptr ? record.name : "";
  if (noted.correlation != record.correlationId) noted = {};
  Activity activity = GpuWork(Activity::Kind::kKernel, record);
  if (noted.programmatic) activity.flags |= Activity::kMayOverlapPrevious;
  if (!AddGpuWork(activity, mangled) || noted.passed_over) return;

  // A kernel launched from the GPU has the correlation of its parent.
  if (noted.kernel == nullptr || noted.kernel->key.name != mangled) {
    const KernelTable::Name& name = kernels_.NameOf(mangled);
    if (!name.matches) return;
    noted.kernel = &kernels_.Get(record.deviceId, recording::kUnknownCubin, name);
  }
  const auto size = [](int32_t value) { return static_cast<uint32_t>(value); };
  kernels_.AddLaunches(*noted.kernel,
                       {{size(record.gridX), size(record.gridY), size(record.gridZ)},
                        {size(record.blockX), size(record.blockY), size(record.blockZ)},
                        size(record.dynamicSharedMemory)},
                       {.in_graph = record.graphId != 0, .traced_ns = record.end - record.start});
}

void Tracer::ReadCall(const CUpti_ActivityAPI& record) {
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

void Tracer::ReadSync(const CUpti_ActivitySynchronization2& record) {
  if (record.returnValue != CUDA_SUCCESS) return;  // A query that found the work unfinished.
  Activity activity{.gpu = GpuOfContext(record.contextId),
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

void Tracer::ReadMarker(const CUpti_ActivityMarker2& record) {
  if ((record.flags & CUPTI_ACTIVITY_FLAG_MARKER_START) != 0) {
    if (open_ranges_.size() == kMaxOpenRanges) {
      return facts_.AddLoss(recording::loss::kDroppedActivities);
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

void Tracer::ReadOverhead(const CUpti_ActivityOverhead3& record) {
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
