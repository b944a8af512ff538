#include "sampling/sources/trace/trace.h"

#include <array>
#include <memory>
#include <new>

#include "absl/strings/str_cat.h"
#include "cuda/errors.h"
#include "cuda/own_calls.h"

namespace warpline::sampling {
namespace {

constexpr size_t kTraceBufferBytes = size_t{1} << 20;

struct TracedKind {
  CUpti_ActivityKind kind;
  const char* what;
};

// The trace is of use without any but the first.
constexpr std::array<TracedKind, 10> kTracedKinds{{
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernels"},
    {CUPTI_ACTIVITY_KIND_MEMCPY, "copies"},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, "copies between GPUs"},
    {CUPTI_ACTIVITY_KIND_MEMSET, "memsets"},
    {CUPTI_ACTIVITY_KIND_RUNTIME, "calls of the runtime"},
    {CUPTI_ACTIVITY_KIND_DRIVER, "calls of the driver"},
    {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, "what a wait is for"},
    {CUPTI_ACTIVITY_KIND_CUDA_EVENT, "events, which tie one stream's wait to another's work"},
    {CUPTI_ACTIVITY_KIND_MARKER, "NVTX ranges"},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, "its own work"},
}};

// CUPTI's buffer callbacks take no argument of ours, and may come after the source has gone.
constinit Mutex trace_reader_mutex;
constinit TraceReader* trace_reader ABSL_GUARDED_BY(trace_reader_mutex) = nullptr;

void CUPTIAPI OnBufferWanted(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = new (std::nothrow) uint8_t[kTraceBufferBytes];
  *size = *buffer != nullptr ? kTraceBufferBytes : 0;
  *max_records = 0;
}

void CUPTIAPI OnBufferFull(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer,
                           size_t /*size*/, size_t used) {
  const std::unique_ptr<uint8_t[]> owned(buffer);
  const MutexLock lock(trace_reader_mutex);
  try {
    if (trace_reader != nullptr) trace_reader->ReadBuffer(buffer, used);
  } catch (const std::bad_alloc&) {
    trace_reader = nullptr;  // No exception may reach CUPTI.
  }
}

}  // namespace

Trace::Trace(const SourceEnvironment& environment)
    : environment_(environment),
      api_(environment.api),
      slot_(environment.registry.contexts.AddSlot<InContext>()),
      reader_(api_, environment.registry, notes_, environment.recorder) {
  environment.registry.own_work.RememberCalls();
}

Trace::~Trace() {
  const MutexLock lock(trace_reader_mutex);
  if (trace_reader == &reader_) trace_reader = nullptr;
}

absl::Status Trace::Enable(const Control& /*control*/) {
  {
    const MutexLock lock(trace_reader_mutex);
    trace_reader = &reader_;
  }
  WARPLINE_RETURN_IF_ERROR(
      WARPLINE_CALL(api_, cuptiSetThreadIdType, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  // CUPTI's own clock is the time of day, which can step. But with any other, CUPTI 12 gives
  // kernels no times.
  if (api_.cupti_version >= cuda::kCuptiOfCuda13) {
    WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiActivityRegisterTimestampCallback, &NowNs));
  } else {
    uint64_t cupti_ns = 0;
    WARPLINE_RETURN_IF_ERROR(
        WARPLINE_CALL(api_, cuptiGetTimestamp, &cupti_ns));  // This is slow once.
    WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api_, cuptiGetTimestamp, &cupti_ns));
    reader_.SetClockOffset(NowNs() - cupti_ns);
  }
  WARPLINE_RETURN_IF_ERROR(
      WARPLINE_CALL(api_, cuptiActivityRegisterCallbacks, &OnBufferWanted, &OnBufferFull));
  for (const auto& [kind, what] : kTracedKinds) {
    if (environment_.config.traces_kernels && kind != kTracedKinds.front().kind) break;
    const CUptiResult result = api_.cuptiActivityEnable(kind);
    if (result != CUPTI_ERROR_INVALID_KIND || kind == kTracedKinds.front().kind) {
      WARPLINE_RETURN_IF_ERROR(cuda::Explain(api_, result, "cuptiActivityEnable"));
      continue;
    }
    environment_.recorder.AddProblem(cuda::Error(
        "trace_incomplete", absl::StrCat(api_.cupti_path, " cannot trace ", what,
                                         ", so the timeline lacks that. A later CUPTI can.")));
  }
  // Reading resets the count, which may be left from an earlier trace.
  size_t dropped = 0;
  api_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  return absl::OkStatus();
}

void Trace::Disable(const Control& /*control*/) {
  for (const TracedKind& each : kTracedKinds) api_.cuptiActivityDisable(each.kind);
}

void Trace::Prepare(const Control& control) {
  const cuda::OwnCalls own(api_);
  const absl::Status status = Enable(control);
  enabled_ = status.ok();
  if (!status.ok()) {
    Disable(control);
    environment_.recorder.AddProblem(status);
  }
  environment_.supervisor.KeepExitHandlerFirst();
}

void Trace::Start(const Control& /*control*/) {
  notes_.BeginStretch();
  reader_.WantUnfinishedWork(true);
}

void Trace::BeforeStop() { notes_.EndStretchOnHost(); }

void Trace::Stop(const Control& control, const Exclusive* /*exclusive*/, Deadline /*deadline*/) {
  notes_.EndStretchOnHost();  // In case another thread has begun one since BeforeStop.
  notes_.EndStretchOnGpu();
  const bool is_end = !environment_.supervisor.IsLive();
  Flush(control, is_end);
  reader_.WantUnfinishedWork(false);
  flushed_at_end_ = is_end && enabled_;
}

void Trace::Release(const Exclusive& exclusive) {
  if (!enabled_) return;
  const cuda::OwnCalls own(api_);
  Disable(exclusive);
  Flush(exclusive, true);
  enabled_ = false;
}

// CUPTI has one receiver of records, and says nothing when the program registers its own.
void Trace::Publish(Publication& publication) {
  if (publication.occasion != Publication::Occasion::kLast || !flushed_at_end_) return;
  const uint64_t launches = environment_.registry.kernels.TracedLaunches();
  const uint64_t accounted = reader_.kernel_records() + dropped_records_;
  // After a fault, or beside a kernel that never ends, records are missing for another reason.
  const bool lost_tail =
      publication.recording.losses.contains(std::string(recording::loss::kTail.code));
  if (accounted >= launches || lost_tail) return;
  publication.recording.problems.insert(
      {recording::kTraceTaken,
       "The trace lacks launches that the program made. That happens when the program, or a tool "
       "in it such as torch.profiler, takes CUPTI's trace for itself. `--collect lines` works "
       "beside it."});
}

void Trace::Drain(const Control& control) { Flush(control, false); }

void Trace::Flush(const Control& /*control*/, bool all) {
  if (!enabled_) return;
  const cuda::OwnCalls own(api_);
  for (const Context* context : environment_.registry.contexts.All()) NoteContext(*context);
  Recorder& recorder = environment_.recorder;
  if (absl::Status status =
          WARPLINE_CALL(api_, cuptiActivityFlushAll, all ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
      !status.ok()) {
    recorder.AddProblem(status);
  }
  size_t dropped = 0;
  if (absl::Status status =
          WARPLINE_CALL(api_, cuptiActivityGetNumDroppedRecords, nullptr, 0, &dropped);
      !status.ok()) {
    recorder.AddProblem(cuda::Error(
        "activities_dropped_unknown",
        absl::StrCat("It is unknown whether timeline records were dropped. ", status.message())));
  }
  recorder.AddLoss(recording::loss::kDroppedActivities, dropped);
  dropped_records_ += dropped;
}

void Trace::NoteContext(const Context& context) {
  std::atomic<bool>& noted = slot_.Of(context).noted;
  if (noted.load(std::memory_order_relaxed) || noted.exchange(true)) return;
  const cuda::OwnCalls own(api_);
  uint32_t id = 0;
  if (api_.cuptiGetContextId(context.handle, &id) == CUPTI_SUCCESS)
    notes_.NoteContext(id, context.gpu);
}

void Trace::NoteDirectLaunch(const ProgramCall& call) {
  notes_.NoteLaunch({.correlation = call.correlation,
                     .programmatic = call.launch.details.programmatic,
                     .passed_over = call.launch.passed_over,
                     .kernel = call.launch.kernel,
                     .site = call.launch.site});
}

void Trace::BeforeLaunch(ProgramCall& call) {
  if (!enabled_.load(std::memory_order_relaxed)) return;
  call.launch.traced = true;
  NoteContext(*call.launch.context);
  NoteDirectLaunch(call);
}

// The kernel's record can be read before its launch returns, so this cannot wait for AfterLaunch.
void Trace::OnCubin(const ProgramCall& call, std::string_view /*cubin*/) { NoteDirectLaunch(call); }

void Trace::BeforeCall(ProgramCall& call) {
  notes_.NoteCall(call.correlation);
  GraphLaunch& launch = call.graph_launch;
  if (launch.context == nullptr || !enabled_.load(std::memory_order_relaxed)) return;
  launch.traced = true;
  NoteContext(*launch.context);
  notes_.NoteLaunch({.correlation = call.correlation, .passed_over = launch.passed_over});
}

}  // namespace warpline::sampling
