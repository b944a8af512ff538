#ifndef WARPLINE_SAMPLING_TRACER_H_
#define WARPLINE_SAMPLING_TRACER_H_

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "sampling/cuda_api.h"
#include "sampling/facts.h"
#include "sampling/kernel_table.h"

namespace warpline::sampling {

// CUPTI's activity trace, as a timeline and as totals of kernel launches. Safe for any thread.
//
// CUPTI refuses to begin tracing kernels once PC sampling has been enabled. So the trace is
// switched on first and stays on, and what falls outside the stretches between Resume and Pause is
// dropped.
class Tracer {
 public:
  // What the trace does not tell of a launch.
  struct NotedLaunch {
    uint32_t correlation = 0;
    bool programmatic = false;  // It may overlap the one before.
    // It matches, but was skipped or made in a pause. It may still be running when a stretch
    // begins.
    bool passed_over = false;
    Kernel* kernel = nullptr;
  };

  Tracer(const CudaApi& api, KernelTable& kernels, Facts& facts);
  ~Tracer();

  absl::Status Enable();
  void Disable();

  void Resume();
  // Pausing takes two steps, around the wait for the GPU: the program's calls end with the first,
  // and its work on the GPU with the second.
  void PauseHost();
  void PauseGpu();

  // Records of synchronisation name a context, and not its GPU.
  void NoteContext(CUcontext context, uint32_t gpu);
  void NoteLaunch(const NotedLaunch& launch);

  // The calling thread begins or ends a stretch of our own calls, such as a wait for the GPU. The
  // trace would show them as the program's. Stretches do not nest.
  void NoteOwnCalls(bool begins);
  // Copies in this stream are ours.
  void NoteOwnStream(uint32_t id);

  // Reads the records that are complete; with `all`, those that are waiting behind others too.
  void Flush(bool all);

 private:
  struct Stretch {
    uint64_t begin_ns = 0;
    uint64_t host_end_ns = UINT64_MAX;
    uint64_t gpu_end_ns = UINT64_MAX;
  };
  struct OwnStretch {
    uint64_t begin_ns = 0;
    uint64_t end_ns = UINT64_MAX;
  };
  struct OpenRange {
    std::string name;
    uint64_t start_ns = 0;
    uint32_t thread = 0;
  };

  static void CUPTIAPI OnBufferWanted(uint8_t** buffer, size_t* size, size_t* max_records);
  static void CUPTIAPI OnBufferFull(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used);
  void Read(const CUpti_Activity& record);
  void ReadKernel(const CUpti_ActivityKernel9& record);
  void ReadCall(const CUpti_ActivityAPI& record);
  void ReadSync(const CUpti_ActivitySynchronization2& record);
  void ReadMarker(const CUpti_ActivityMarker2& record);
  void ReadOverhead(const CUpti_ActivityOverhead3& record);
  // True if the activity falls in a stretch.
  bool AddGpuWork(const recording::Activity& activity, std::string_view name);
  void AddHostWork(const recording::Activity& activity, std::string_view name);
  uint16_t GpuOfContext(uint32_t id);
  bool Covers(const recording::Activity& activity, uint64_t Stretch::*end);
  // Whether `thread`, or else any thread, was making our own calls for all of this time.
  bool WasOwnCall(uint64_t start_ns, uint64_t end_ns, std::optional<uint32_t> thread);
  bool IsOwnStream(uint32_t id);

  const CudaApi& api_;
  KernelTable& kernels_;
  Facts& facts_;
  std::mutex mutex_;
  std::vector<Stretch> stretches_;
  absl::flat_hash_map<uint32_t, std::vector<OwnStretch>> own_stretches_;  // By thread.
  std::vector<uint32_t> own_streams_;
  std::vector<NotedLaunch> launches_;             // A ring, by correlation.
  absl::flat_hash_map<uint32_t, uint16_t> gpus_;  // By CUPTI's id of a context.
  // Used only while a buffer is read, which happens for one at a time.
  absl::flat_hash_map<uint32_t, OpenRange> open_ranges_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_TRACER_H_
