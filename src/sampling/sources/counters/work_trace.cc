#include "sampling/sources/counters/work_trace.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <new>
#include <string_view>

#include "cuda/errors.h"
#include "cuda/own_calls.h"

namespace warpline::sampling {
namespace {

// While a program always has work queued, a buffer comes back only when it is full. This holds
// about 300 kernels.
constexpr size_t kWorkBufferBytes = size_t{64} << 10;

constexpr std::array kKindsOfWork{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                  CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

// Numbers the buffers as they go out to CUPTI. It has a mutex of its own, since CUPTI asks for a
// buffer inside a launch, which must not wait for another buffer to be read.
class TraceBuffers {
 public:
  // CUPTI's callbacks may come until the process ends.
  static TraceBuffers& Get() {
    static auto* const buffers = new TraceBuffers;
    return *buffers;
  }

  uint8_t* Lend() {
    auto buffer = std::make_unique_for_overwrite<uint8_t[]>(kWorkBufferBytes);
    const MutexLock lock(mutex_);
    const uint8_t* const address = buffer.get();
    return out_.emplace(address, Lent{count_++, std::move(buffer)}).first->second.memory.get();
  }

  // Does nothing with a buffer that is not ours, such as one of a tool in the program.
  void TakeBack(const uint8_t* buffer) {
    const MutexLock lock(mutex_);
    out_.erase(buffer);
  }

  // Stops waiting for the buffers that are out.
  void WriteOff() {
    const MutexLock lock(mutex_);
    written_off_ = count_;
  }

  void Count(WorkTrace::News& news) {
    const MutexLock lock(mutex_);
    news.buffers_back = news.buffers_out = count_;
    for (const auto& [address, lent] : out_) {
      if (lent.number >= written_off_) news.buffers_back = std::min(news.buffers_back, lent.number);
    }
  }

 private:
  struct Lent {
    uint64_t number = 0;
    std::unique_ptr<uint8_t[]> memory;
  };

  Mutex mutex_;
  std::map<const uint8_t*, Lent> out_ ABSL_GUARDED_BY(mutex_);
  uint64_t count_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t written_off_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

constinit Mutex WorkTrace::mutex_;
constinit WorkTrace* WorkTrace::current_ = nullptr;

WorkTrace::~WorkTrace() {
  const MutexLock lock(mutex_);
  if (current_ == this) current_ = nullptr;
}

// No exception may reach CUPTI. If it gets no buffer, it counts the records as dropped.
void CUPTIAPI WorkTrace::OnBufferWanted(uint8_t** buffer, size_t* size, size_t* max_records) try {
  *buffer = nullptr;
  *size = *max_records = 0;
  *buffer = TraceBuffers::Get().Lend();
  *size = kWorkBufferBytes;
} catch (const std::bad_alloc&) {
  return;
}

void CUPTIAPI WorkTrace::OnBufferFull(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer,
                                      size_t /*size*/, size_t used) {
  const MutexLock lock(mutex_);
  if (current_ != nullptr && used > 0) {
    try {
      current_->ReadBuffer(buffer, used, current_->news_);
    } catch (const std::bad_alloc&) {
      current_->news_.has_holes = true;
    }
  }
  TraceBuffers::Get().TakeBack(buffer);
}

// Later versions of a record only add fields, so each is read as the one that CUDA 12.8 has.
void WorkTrace::ReadBuffer(uint8_t* buffer, size_t used, News& news) {
  const auto add = [&](const auto& record, const recording::FunctionKey* kernel = nullptr) {
    if (record.start == 0 || record.end < record.start) {
      news.has_holes = true;
    } else {
      news.work.emplace_back(record.deviceId, FinishedWork{record.start, record.end, kernel});
    }
  };
  CUpti_Activity* record = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while ((result = api_.cuptiActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto& launch = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
      add(launch, KernelOf(launch));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      add(*reinterpret_cast<const CUpti_ActivityMemcpy6*>(record));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      add(*reinterpret_cast<const CUpti_ActivityMemset4*>(record));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
      // It uses the memory of both GPUs.
      auto copy = *reinterpret_cast<const CUpti_ActivityMemcpyPtoP4*>(record);
      for (const uint32_t gpu : {copy.srcDeviceId, copy.dstDeviceId}) {
        copy.deviceId = gpu;
        add(copy);
      }
    }
  }
  news.has_holes |= result != CUPTI_ERROR_MAX_LIMIT_REACHED;
}

const recording::FunctionKey* WorkTrace::KernelOf(const CUpti_ActivityKernel9& record) {
  const TraceNotes::Launch noted = notes_.FindLaunch(record.correlationId);
  if (noted.passed_over || record.name == nullptr) return nullptr;
  const KernelTable::Name& name = kernels_.NameOf(record.name);
  if (!name.matches) return nullptr;
  if (noted.kernel != nullptr && noted.kernel->key.name == name.mangled) return &noted.kernel->key;
  return &kernels_.Get(record.deviceId, recording::kUnknownCubin, name).key;
}

absl::Status WorkTrace::Enable(const Control& control) {
  if (std::exchange(enabled_.Get(control), true)) return absl::OkStatus();
  {
    const MutexLock lock(mutex_);
    current_ = this;
  }
  TraceBuffers::Get().WriteOff();
  const cuda::OwnCalls own(api_);
  absl::Status status =
      WARPLINE_CALL(api_, cuptiActivityRegisterCallbacks, &OnBufferWanted, &OnBufferFull);
  for (const CUpti_ActivityKind kind : kKindsOfWork) {
    if (status.ok()) status = WARPLINE_CALL(api_, cuptiActivityEnable, kind);
  }
  if (!status.ok()) Disable(control);
  return status;
}

void WorkTrace::Disable(const Control& control) {
  if (!std::exchange(enabled_.Get(control), false)) return;
  const cuda::OwnCalls own(api_);
  for (const CUpti_ActivityKind kind : kKindsOfWork) api_.cuptiActivityDisable(kind);
  api_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

WorkTrace::News WorkTrace::Flush(const Control& control, bool forced) {
  if (!enabled_.Get(control)) return {};
  const cuda::OwnCalls own(api_);
  size_t dropped = 0;
  const bool failed =
      api_.cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0) != CUPTI_SUCCESS ||
      api_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped) != CUPTI_SUCCESS;

  // A forced flush has brought every record, whatever empty buffers CUPTI has kept.
  if (forced) TraceBuffers::Get().WriteOff();
  const MutexLock lock(mutex_);
  News news = std::exchange(news_, {});
  news.has_holes |= failed || dropped > 0;
  TraceBuffers::Get().Count(news);
  return news;
}

}  // namespace warpline::sampling
