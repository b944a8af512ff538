#ifndef WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_READER_H_
#define WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_READER_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "cuda/api.h"
#include "sampling/recorder.h"
#include "sampling/registry/registry.h"
#include "sampling/sources/trace/trace_notes.h"

namespace warpline::sampling {

// Turns CUPTI's activity records into a timeline and into totals of kernel launches. For one thread
// at a time, which may be one of CUPTI's.
class TraceReader {
 public:
  TraceReader(const cuda::Api& api, Registry& registry, TraceNotes& notes, Recorder& recorder)
      : api_(api),
        kernels_(registry.kernels),
        own_work_(registry.own_work),
        notes_(notes),
        recorder_(recorder) {}

  void ReadBuffer(uint8_t* buffer, size_t used);

  // What to add, modulo 2^64, to a time of CUPTI's to get one of NowNs.
  void SetClockOffset(uint64_t ns) { clock_offset_ns_ = ns; }
  // Work that a later flush finds unfinished is no loss if it came after collection had stopped.
  void WantUnfinishedWork(bool wanted) { wants_unfinished_work_ = wanted; }
  // How many records of kernels have come, finished or not. For any thread.
  uint64_t kernel_records() const { return kernel_records_; }

 private:
  struct OpenRange {
    std::string name;
    uint64_t start_ns = 0;
    uint32_t thread = 0;
  };

  // CUPTI gives 0 for a time that it does not have.
  uint64_t Time(uint64_t cupti_ns) const { return cupti_ns == 0 ? 0 : cupti_ns + clock_offset_ns_; }
  bool WasOwnCall(uint64_t start, uint64_t end, std::optional<uint32_t> thread) const {
    return own_work_.WasOwnCall(Time(start), Time(end), thread);
  }
  void Read(const CUpti_Activity& record);
  void ReadKernel(const CUpti_ActivityKernel9& record);
  void ReadCall(const CUpti_ActivityAPI& record);
  void ReadSync(const CUpti_ActivitySynchronization2& record);
  void ReadMarker(const CUpti_ActivityMarker2& record);
  void ReadOverhead(const CUpti_ActivityOverhead3& record);
  // These take times on CUPTI's clock, and drop what lies outside every stretch. The first returns
  // whether it has added the work.
  bool AddGpuWork(recording::Activity activity, std::string_view name);
  void AddHostWork(recording::Activity activity, std::string_view name);

  const cuda::Api& api_;
  KernelTable& kernels_;
  OwnWork& own_work_;
  TraceNotes& notes_;
  Recorder& recorder_;
  absl::flat_hash_map<uint32_t, OpenRange> open_ranges_;
  std::atomic<uint64_t> clock_offset_ns_ = 0;
  std::atomic<uint64_t> kernel_records_ = 0;
  std::atomic<bool> wants_unfinished_work_ = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_READER_H_
