// The ratios, shares and margins that reports show, worked out from Results. docs/numbers.md
// defines each. An empty optional is unknown.

#ifndef WARPLINE_FIGURES_H_
#define WARPLINE_FIGURES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "warpline/result.h"
#include "warpline/results.h"

namespace warpline {

// One of the fields of Counts.
struct MetricDescription {
  std::string_view name;    // As in JSON, such as "global_sectors".
  bool has_column = false;  // Whether CSV and pprof have it too.
};

WARPLINE_EXPORT const std::vector<MetricDescription>& KnownMetrics();

// The count of the metric with this name. It is also empty if there is no such metric.
WARPLINE_EXPORT std::optional<uint64_t> CountOf(const Cost& cost, std::string_view metric);

// Each of these ratios is 0 if the code did nothing of the kind.

// The mean number of threads that execute a warp's instruction, up to 32.
WARPLINE_EXPORT std::optional<double> ActiveThreads(const Cost& cost);
// The global memory sectors that were needed, divided by those that were touched. At most 1.
WARPLINE_EXPORT std::optional<double> Coalescing(const Cost& cost);
// The wavefronts of shared memory, divided by those that there would be without bank conflicts.
WARPLINE_EXPORT std::optional<double> BankConflicts(const Cost& cost);

// A stall reason in plain words.
struct StallDescription {
  std::string_view reason;  // NVIDIA's name, as in Stall::reason.
  std::string_view words;   // They complete "waiting on", and differ for each description.
  std::string_view family;  // Related reasons have the same one, such as "memory".
  std::string_view meaning;
};

// A reason can have several descriptions. Its first is the general one, and the others say more
// exactly what was waited for.
WARPLINE_EXPORT const std::vector<StallDescription>& KnownStalls();

// The samples of one stall reason, by NVIDIA's name.
WARPLINE_EXPORT uint64_t StallSamples(const Cost& cost, std::string_view reason);

// The parts of `cost.time_ns` by stall reason, the largest first. Line::waiting and Kernel::waiting
// also tell what kind of instruction was waited for.
WARPLINE_EXPORT std::vector<StallShare> StallShares(const Cost& cost);

// The part of `cost.time_ns` that goes with each of `cost.stalls`. They add up to it exactly,
// unless there are no samples.
WARPLINE_EXPORT std::vector<uint64_t> StallTimesNs(const Cost& cost);

// The share of a whole that took `ns`, or 0 if the whole has no time.
WARPLINE_EXPORT double ShareOfKernel(const Kernel& kernel, uint64_t ns);
// The whole includes the kernels that AnalysisOptions::kernel leaves out.
WARPLINE_EXPORT double ShareOfAllKernels(const Results& results, uint64_t ns);

// The mean time of one launch. It is empty if the time or the number of launches is unknown.
WARPLINE_EXPORT std::optional<double> TimePerLaunchNs(const Kernel& kernel);

// The number of samples that the shares within a kernel rest on. It is less than Cost::samples only
// if the kernel was sampled at several periods.
WARPLINE_EXPORT uint64_t EffectiveSamples(const Kernel& kernel);
// The part of those that a time of `ns` within the kernel rests on.
WARPLINE_EXPORT double SamplesBehind(const Kernel& kernel, uint64_t ns);

// How far a share of `samples` may be from the truth: the distance to the farther end of Wilson's
// 95% interval.
WARPLINE_EXPORT double ShareMargin(double share, uint64_t samples);

// Whether `ns`, the time of the kernel or of a part of it, is known. Cost holds 0 for an unknown
// time, such as that of a line in a kernel without samples.
WARPLINE_EXPORT bool IsKnownTime(const Kernel& kernel, uint64_t ns);

WARPLINE_EXPORT bool IsEstimated(const Kernel& kernel);
// Whether estimates make up a hundredth or more of the time of all kernels.
WARPLINE_EXPORT bool IsEstimated(const Results& results);

// Each is empty if the finding has no estimate.
WARPLINE_EXPORT std::optional<double> SpeedupOf(const Finding& finding);
WARPLINE_EXPORT std::optional<double> TotalSpeedupOf(const Finding& finding);

// Indices into Kernel::lines, by falling caused time.
WARPLINE_EXPORT std::vector<uint32_t> LinesByCausedTime(const Kernel& kernel);

// A kernel's cost in parts that do not overlap, as a flame graph needs it.
struct SelfCosts {
  std::vector<Cost> by_call_site;  // The cost of each of Kernel::call_sites, less its children's.
  Cost elsewhere;                  // What no call site holds.
};

WARPLINE_EXPORT SelfCosts SelfCostsOf(const Kernel& kernel);

// What the kernels of a host line or a range come to, with each weighted by its time there.
struct KernelMix {
  bool estimated = false;  // Estimates make up a hundredth or more of the time.
  std::vector<StallShare> waiting;
  // Each is empty if it is unknown for a hundredth or more of the time.
  std::optional<double> active_threads;
  std::optional<double> coalescing;
};

WARPLINE_EXPORT KernelMix MixOf(const Results& results, const std::vector<KernelShare>& kernels);

// How a time differs between the processes that are ranks or used the GPU.
struct Imbalance {
  size_t processes = 0;
  size_t least = 0;  // Indices into Results::processes.
  size_t most = 0;
  double most_over_mean = 1;
};

// `times_ns` is in the order of Results::processes, as Kernel::time_ns_by_process is. The result is
// empty unless there are at least two processes to compare.
WARPLINE_EXPORT std::optional<Imbalance> ImbalanceOf(const Results& results,
                                                     const std::vector<uint64_t>& times_ns);

}  // namespace warpline

#endif  // WARPLINE_FIGURES_H_
