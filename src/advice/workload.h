// A kernel's average launch, in the terms that the SpeedModel uses.

#ifndef WARPLINE_ADVICE_WORKLOAD_H_
#define WARPLINE_ADVICE_WORKLOAD_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "advice/caches.h"
#include "advice/load.h"
#include "advice/occupancy.h"
#include "attribution/model/analysis.h"

namespace warpline::advice {

inline constexpr double kSchedulers = 4;  // In an SM.
// A verdict needs this many samples. With fewer, a share of one half is uncertain by over 7 points.
inline constexpr uint64_t kFewestSamples = 200;

// What one instruction asks of the GPU in the average launch, and how long warps waited at it.
struct Step {
  const model::Instruction* instruction = nullptr;
  Load load;
  Waits waits;                  // Samples.
  std::optional<double> lanes;  // Threads that are active when a warp executes it.
  double threads = 0;           // Those whose predicate is true, over all executions.
  double excess_wavefronts = 0;
  double divergences = 0;
  std::optional<Reach> reach;  // Of a global access that emulation could study.

  Operation operation() const { return instruction->operation; }
  double executed() const { return load[Use::kInstructions]; }
};

// The steps of each line, by index into Kernel::lines.
using StepsByLine = std::map<uint32_t, std::vector<const Step*>>;

struct Workload {
  const model::Kernel* kernel = nullptr;
  const Device* device = nullptr;
  std::optional<LaunchShape> shape;
  std::optional<Occupancy> occupancy;  // Of `shape`.

  double clock_hz = 0;     // While this kernel ran.
  double cycles = 0;       // The duration of the average launch.
  double sms = 0;          // The mean number of busy SMs.
  double warps = 0;        // The mean number of warps on a busy SM.
  double issue_share = 0;  // Of a scheduler's cycles, those in which it issued.
  // Whether next to all of its traffic is known: that to global and local memory, and that to
  // shared memory. Instructions without counts are estimated from the samples at which they issued.
  bool counted = false;
  bool shared_counted = false;
  bool typical_counts =
      false;  // It has counts, and the samples show them to be the average launch's.
  bool has_products = false;
  // Some of them run beside the warps, so samples do not show how busy they keep the SM.
  bool asynchronous_tensor = false;
  bool tensor_counted = false;  // Next to all of Use::kTensor rests on counts and known rates.

  // Of the sectors that reach device memory in the average launch. Where emulation could not study
  // the accesses, there are none at least and all at most.
  double least_dram_sectors = 0;
  double most_dram_sectors = 0;
  double distinct_sectors = 0;
  bool studied = false;  // Whether next to all of its global accesses were.

  std::vector<Step> steps;  // In the order of Kernel::instructions.
  Load load;
  Waits waits;
  Waits unhidden;  // Samples at which no other warp issued.

  double ShareOf(StallClass stall_class) const { return Share(waits[stall_class], waits.Total()); }
  // Kernels that keep the schedulers or the tensor cores busy have traded warps for data close at
  // hand on purpose.
  bool HasEnoughWarps() const { return issue_share > 0.5 || has_products; }
  // The samples that a wait of one cycle, by one warp in each launch, would draw.
  double SamplesPerWarpCycle() const { return waits.Total() / (cycles * sms * warps); }

  template <typename Predicate>
  StepsByLine ByLine(Predicate wanted) const {
    StepsByLine lines;
    for (const Step& step : steps) {
      if (step.executed() > 0 && wanted(step)) lines[step.instruction->line].push_back(&step);
    }
    return lines;
  }
};

// Empty if there are too few samples, or too little is known of the device. The arguments must
// outlive the result.
std::optional<Workload> WorkloadOf(const model::Kernel& kernel, const Device& device);

// The average launch of one shape. Samples do not tell shapes apart, so each busy SM is taken to do
// what it does in `all`. It has no steps. Empty if the shape's occupancy is unknown.
std::optional<Workload> WorkloadOfShape(const Workload& all, const ShapeTime& shape);

// For a kernel with too few samples: only `kernel`, `steps` and `load` are filled in, from the
// counts that are known. No SpeedModel can be made of it.
Workload WorkloadOfCounts(const model::Kernel& kernel);

// How long the work that Kernel::counters cover takes in the profiled run. The run that measured
// them was traced, which slows kernels of many small blocks. It is 0 if there are none.
double MeasuredSeconds(const model::Kernel& kernel);

Load TotalLoad(const std::vector<const Step*>& steps);
Load TotalLoad(const StepsByLine& lines);
// The line with most of `use`. Empty if there is no line.
std::optional<uint32_t> BusiestLine(const StepsByLine& lines, Use use);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_WORKLOAD_H_
