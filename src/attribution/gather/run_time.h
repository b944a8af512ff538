// How long a kernel ran, from the best evidence that there is. See docs/maintainers/analysis.md.

#ifndef WARPLINE_ATTRIBUTION_GATHER_RUN_TIME_H_
#define WARPLINE_ATTRIBUTION_GATHER_RUN_TIME_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "recording/recording.h"

namespace warpline::attribution {

struct ShapeLaunches {
  recording::Shape shape;
  recording::Launches launches;
  double share = 1;      // Below 1 if they are known only by a name that several kernels have.
  bool by_name = false;  // Whether they were recorded without their cubin.
  std::vector<recording::SiteLaunches> callers;
};

// What one kernel did on one GPU of one process, with the functions that it called.
struct Run {
  const recording::Gpu* gpu = nullptr;
  std::vector<ShapeLaunches> shapes;  // May be empty.
  double samples = 0;
  double sm_cycles = 0;
  double trace_cycles = 0;       // Its likely part of the samples in the code that the trace adds.
  bool samples_complete = true;  // Sampling worked, and lost next to nothing.
  bool several_streams = false;  // If so, other kernels may have run at the same time.
  // The kernel launches others from the GPU, and a pair of events around it times those too.
  bool has_children = false;
  // The share of its traced time that came after the end of the kernel ahead of it in its stream.
  double own_traced_share = 1;
  // The error of `sm_cycles`, where some of them were inferred from another kernel's waiting.
  double inferred_cycles_error = 0;

  // The mean number of SM cycles that one of its samples stands for. Without samples, it is that of
  // the GPU's longest period.
  double CyclesPerSample() const;
};

// Whether kernels of other streams delayed a run.
enum class Sharing : uint8_t {
  kNone,
  kTakenOut,  // They did, and the time is an estimate that leaves the delay out.
  kPossible,  // They may have, and the evidence does not tell.
};

struct RunTime {
  // The time, by where it came from.
  double traced_ns = 0;
  double events_ns = 0;
  double estimated_ns = 0;
  std::optional<double> variance;  // Of the total, in ns^2.
  std::map<recording::Shape, double> ns_by_shape;
  // The SM cycles in the sampled launches' time: on every SM that it may use, and on those that the
  // grids fill.
  double gpu_cycles = 0;
  double grid_cycles = 0;
  Sharing sharing = Sharing::kNone;

  double total_ns() const { return traced_ns + events_ns + estimated_ns; }
  bool mostly_measured() const { return estimated_ns < total_ns() / 2; }
};

// The time is 0 only if the run was neither sampled nor timed.
RunTime TimeOf(const Run& run);

// The SM clock as it was read during the run, or else the GPU's highest. It is 0 if unknown.
double ClockHz(const recording::Gpu& gpu);

double Blocks(const recording::Shape& shape);

// The SMs that the launches may use: those of their green context, or else all of the GPU's.
uint32_t AvailableSms(const recording::Launches& launches, const recording::Gpu& gpu);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_RUN_TIME_H_
