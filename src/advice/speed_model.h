// What a kernel's time would be after an edit.
//
// Two things bound a launch. Each resource needs a number of cycles for the load on it. And each
// warp must get through its own instructions and waits, which the samples measure; a wait for a
// resource shrinks with the load on that resource, but not below the latency of an idle GPU. The
// time after an edit is the larger of the two bounds, and more where latency and the bandwidth of
// device memory are both near their limit. docs/maintainers/model.md has the rates.

#ifndef WARPLINE_ADVICE_SPEED_MODEL_H_
#define WARPLINE_ADVICE_SPEED_MODEL_H_

#include "advice/load.h"
#include "advice/rates.h"
#include "advice/workload.h"

namespace warpline::advice {

// What any launch costs on the GPU, however little it does.
inline constexpr double kLaunchSeconds = 2e-6;

enum class Resource {
  kDram,
  kL1,  // The data path that global, local and shared memory have in common.
  kL2Reads,
  kL2Writes,
  kFloat32,
  kInteger,
  kFloat64,
  kSpecial,
  kTensor,
  kIssue,
  kCount,
};
using Demands = Amounts<Resource>;

// A kernel as an edit would leave it.
struct Edit {
  Load load;
  double sms = 0;
  double warps = 0;
  double barrier_samples = 0;
  // The share of the queueing for memory that the edit removes, beyond what its lighter load does.
  double queueing_removed = 0;
  // The share of all waiting for memory that the edit overlaps with work, as a pipeline does.
  double waiting_overlapped = 0;
};

class SpeedModel {
 public:
  // `workload` must outlive the model.
  explicit SpeedModel(const Workload& workload);

  const Workload& workload() const { return workload_; }
  // The share of its peak rate at which each resource runs. Where caches may serve a load, or the
  // kernel was not counted, the truth may be higher.
  const Demands& utilization() const { return utilization_; }
  bool Saturated(Resource resource) const;
  const FloatRates& float_rates() const { return float_rates_; }
  // The share of all samples in which warps wait for memory longer than an idle GPU would need.
  double MemoryQueueing() const;

  Edit Unchanged() const;
  // The two edits together, if they change different code.
  Edit Combined(const Edit& a, const Edit& b) const;
  double Speedup(const Edit& edit) const;  // At least 1.
  // The speed-up at which some resource would run at its very peak. It is at least Speedup.
  double Ceiling(const Edit& edit) const;

 private:
  enum class Queues { kEmpty, kScaled };

  Demands CyclesNeeded(const Load& load, double sms) const;
  double IdleMemorySamples(const Load& load) const;
  double WarpBound(const Edit& edit, Queues queues) const;
  double LoadedLatencyBound(const Edit& edit) const;
  double ResourceBound(const Edit& edit) const;
  double LikelyDramSectors() const;
  double Attainable(Resource resource) const;
  double DramSectorsPerCycle() const;

  const Workload& workload_;
  FloatRates float_rates_;
  double dram_sectors_ = 0;  // That the average launch is taken to move.
  Demands utilization_;
};

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_SPEED_MODEL_H_
