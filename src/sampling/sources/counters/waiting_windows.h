#ifndef WARPLINE_SAMPLING_SOURCES_COUNTERS_WAITING_WINDOWS_H_
#define WARPLINE_SAMPLING_SOURCES_COUNTERS_WAITING_WINDOWS_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cuda/pm_sampler.h"
#include "sampling/sources/counters/sample_join.h"
#include "sampling/sources/counters/work_history.h"
#include "sampling/sources/counters/work_trace.h"

namespace warpline::sampling {

// Keeps windows of samples until the trace has all the work that may have run during them, since a
// kernel has no record while it runs. For one thread at a time.
class WaitingWindows {
 public:
  // Past either of these, the oldest windows are given up. Each limit is about 30 MB.
  static constexpr size_t kMostWindows = 1000;
  static constexpr size_t kMostStretches = 400'000;

  void Add(uint32_t gpu, std::vector<cuda::PmSample> samples);
  // Hands the windows that are now complete to `join`. `news` must be from a flush that began after
  // the last window had ended.
  void Settle(const WorkTrace::News& news, SampleJoin& join);

  // For the log.
  std::string Describe() const;

 private:
  struct Window {
    uint32_t gpu = 0;
    std::vector<cuda::PmSample> samples;
    std::optional<uint64_t> awaited_buffers;  // It is set by the next flush.
  };

  // Forgets the work that no window needs, and returns how many stretches are left.
  size_t ForgetOldWork();

  std::deque<Window> windows_;
  std::map<uint32_t, WorkHistory> histories_;  // By GPU.
  uint64_t added_ = 0;
  uint64_t joined_ = 0;
  uint64_t records_ = 0;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_COUNTERS_WAITING_WINDOWS_H_
