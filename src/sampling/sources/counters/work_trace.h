#ifndef WARPLINE_SAMPLING_SOURCES_COUNTERS_WORK_TRACE_H_
#define WARPLINE_SAMPLING_SOURCES_COUNTERS_WORK_TRACE_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "base/mutex.h"
#include "cuda/api.h"
#include "sampling/locks.h"
#include "sampling/registry/kernel_table.h"
#include "sampling/sources/counters/work_history.h"
#include "sampling/sources/trace/trace_notes.h"

namespace warpline::sampling {

// CUPTI's activity trace of kernels, copies and memsets alone, which also knows how complete it is.
//
// CUPTI puts a record into a buffer of ours when work is submitted, and hands the buffer back once
// all of its work has ended. Buffers are numbered as they go out. So the work that was submitted
// before some moment is all known when each buffer that had gone out by then is back.
//
// A process has one at a time. Safe for any thread.
class WorkTrace {
 public:
  // What has come since the last flush.
  struct News {
    std::vector<std::pair<uint32_t, FinishedWork>> work;  // With its GPU.
    bool has_holes = false;                               // Some work has no record, or no times.
    uint64_t buffers_out = 0;                             // How many have gone out so far.
    uint64_t buffers_back = 0;  // How many of the first ones are all back.
  };

  WorkTrace(const cuda::Api& api, KernelTable& kernels) : api_(api), kernels_(kernels) {}
  ~WorkTrace();
  WorkTrace(const WorkTrace&) = delete;
  WorkTrace& operator=(const WorkTrace&) = delete;

  // These do nothing if it is in that state already.
  absl::Status Enable(const Control& control);
  void Disable(const Control& control);

  void NoteLaunch(const TraceNotes::Launch& launch) { notes_.NoteLaunch(launch); }

  // A forced flush also takes the buffers whose work has not ended, which leaves holes.
  News Flush(const Control& control, bool forced);

 private:
  static void CUPTIAPI OnBufferWanted(uint8_t** buffer, size_t* size, size_t* max_records);
  static void CUPTIAPI OnBufferFull(CUcontext context, uint32_t stream, uint8_t* buffer,
                                    size_t size, size_t used);
  void ReadBuffer(uint8_t* buffer, size_t used, News& news);
  const recording::FunctionKey* KernelOf(const CUpti_ActivityKernel9& record);

  // CUPTI's callbacks take no argument of ours, and may come after the trace has gone.
  static Mutex mutex_;
  static WorkTrace* current_ ABSL_GUARDED_BY(mutex_);

  const cuda::Api& api_;
  KernelTable& kernels_;
  TraceNotes notes_;
  Guarded<bool, Control> enabled_{false};
  News news_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_COUNTERS_WORK_TRACE_H_
