#ifndef WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_NOTES_H_
#define WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_NOTES_H_

#include <atomic>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "recording/recording.h"
#include "sampling/registry/kernel_table.h"

namespace warpline::sampling {

// What the trace's records do not say, noted as the program makes its calls. Safe for any thread.
//
// CUPTI refuses to begin tracing kernels once PC sampling has been enabled. So the trace is
// switched on first and stays on, and the notes say which *stretches* of it, between a start and a
// pause of collection, are wanted.
class TraceNotes {
 public:
  struct Launch {
    uint32_t correlation = 0;
    bool programmatic = false;  // It may overlap the kernel before it.
    bool passed_over = false;   // It is not wanted, though it may still be running in a stretch.
    Kernel* kernel = nullptr;
    Site* site = nullptr;
  };

  void BeginStretch();
  // A stretch ends in two steps, around the wait for the GPU: the program's calls end with the
  // first, and its work on the GPU with the second.
  void EndStretchOnHost();
  void EndStretchOnGpu();
  bool IsInHostStretch(const recording::Activity& activity);
  bool IsInGpuStretch(const recording::Activity& activity);

  // The record of an event has no time. So it is placed by its call's correlation, a number that
  // CUPTI counts up with each call.
  void NoteCall(uint32_t correlation);
  bool WasCalledInStretch(uint32_t correlation);

  void NoteLaunch(const Launch& launch);
  // Returns an empty note if the launch was not noted, or too long ago.
  Launch FindLaunch(uint32_t correlation);

  // Records of synchronisation name a context, by CUPTI's id, and not its GPU.
  void NoteContext(uint32_t id, uint32_t gpu);
  uint16_t GpuOfContext(uint32_t id);

 private:
  static constexpr size_t kLaunches = size_t{1} << 16;
  static constexpr uint64_t kOpen = UINT64_MAX;

  struct Stretch {
    uint64_t begin_ns = 0;
    uint64_t host_end_ns = kOpen;
    uint64_t gpu_end_ns = kOpen;
    uint32_t call_before = 0;  // 0 if none was noted.
    uint32_t last_call = 0;    // Set with `host_end_ns`.
  };

  bool Overlaps(const recording::Activity& activity, uint64_t Stretch::*end);

  std::atomic<uint32_t> latest_call_ = 0;
  Mutex mutex_;
  std::vector<Stretch> stretches_ ABSL_GUARDED_BY(mutex_);
  // A ring, by correlation.
  std::vector<Launch> launches_ ABSL_GUARDED_BY(mutex_) = std::vector<Launch>(kLaunches);
  absl::flat_hash_map<uint32_t, uint16_t> gpus_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_NOTES_H_
