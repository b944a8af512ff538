#ifndef WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_READER_H_
#define WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_READER_H_

#include <cstdint>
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

 private:
  struct OpenRange {
    std::string name;
    uint64_t start_ns = 0;
    uint32_t thread = 0;
  };

  void Read(const CUpti_Activity& record);
  void ReadKernel(const CUpti_ActivityKernel9& record);
  void ReadCall(const CUpti_ActivityAPI& record);
  void ReadSync(const CUpti_ActivitySynchronization2& record);
  void ReadMarker(const CUpti_ActivityMarker2& record);
  void ReadOverhead(const CUpti_ActivityOverhead3& record);
  // These drop what lies outside every stretch. The first returns whether it has added the work.
  bool AddGpuWork(const recording::Activity& activity, std::string_view name);
  void AddHostWork(const recording::Activity& activity, std::string_view name);

  const cuda::Api& api_;
  KernelTable& kernels_;
  OwnWork& own_work_;
  TraceNotes& notes_;
  Recorder& recorder_;
  absl::flat_hash_map<uint32_t, OpenRange> open_ranges_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_READER_H_
