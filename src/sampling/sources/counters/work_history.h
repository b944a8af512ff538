#ifndef WARPLINE_SAMPLING_SOURCES_COUNTERS_WORK_HISTORY_H_
#define WARPLINE_SAMPLING_SOURCES_COUNTERS_WORK_HISTORY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "recording/recording.h"

namespace warpline::sampling {

// A kernel, copy or memset that a GPU has finished. Times are on CUPTI's clock.
struct FinishedWork {
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  // Null for all but the launches that are to be measured. Each kernel has one address.
  const recording::FunctionKey* kernel = nullptr;
  bool operator==(const FinishedWork&) const = default;
};

// What one GPU did, as stretches that do not overlap. Pieces of work that overlap become one
// stretch without a kernel, so a stretch that has a kernel is a launch that ran alone.
class WorkHistory {
 public:
  // Work may come in any order.
  void Add(FinishedWork work);
  // Puts the stretches that overlap this time into `found`, in their order.
  void Find(uint64_t start_ns, uint64_t end_ns, std::vector<FinishedWork>& found) const;
  // Drops the stretches that had ended by then.
  void ForgetBefore(uint64_t ns);

  size_t size() const { return by_end_.size(); }

 private:
  std::map<uint64_t, FinishedWork> by_end_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_COUNTERS_WORK_HISTORY_H_
