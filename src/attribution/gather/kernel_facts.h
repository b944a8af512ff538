#ifndef WARPLINE_ATTRIBUTION_GATHER_KERNEL_FACTS_H_
#define WARPLINE_ATTRIBUTION_GATHER_KERNEL_FACTS_H_

#include <list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "attribution/gather/run_time.h"
#include "attribution/gather/sample_weights.h"
#include "attribution/gather/sampling_outcome.h"
#include "attribution/source/symbols.h"
#include "recording/recording.h"

namespace warpline::attribution {

// An index into the list of processes, and a device ordinal.
using Place = std::pair<uint32_t, uint32_t>;

// All that a recording says of one kernel. It points into the recording.
struct KernelFacts {
  std::map<Place, Run> runs;
  std::vector<SampleSet> samples;  // Of its own section.
  // Holds those of `samples` that differ from the recording's.
  std::list<recording::FunctionSamples> edited_samples;
  // The share of its stay on the GPU that it spent waiting for the grid ahead of it.
  double grid_wait_share = 0;
  // Its share of the samples of functions in other sections, by function and period.
  std::map<recording::FunctionKey, std::map<uint32_t, recording::FunctionSamples>> callee_samples;
  // The largest share of its samples that may have fallen in such functions without being named. It
  // is 0 if they would change its lines little.
  double unnamed_share = 0;
  bool may_be_unnamed = false;  // It has no samples, and those that have no name may be its own.
  std::vector<const recording::CountedLaunch*> candidates;  // Each of its launches with counts.
  const recording::CountedLaunch* counted = nullptr;  // The one that gives the kernel's counts.
  // The one that gives its access patterns. It has the shape of `counted`, and may be the same.
  const recording::CountedLaunch* emulated = nullptr;
  std::optional<recording::Uncounted> uncounted;

  // Its own samples and those of its callees.
  std::vector<SampleSet> AllSamples() const;
};

using KernelsByKey = std::map<recording::FunctionKey, KernelFacts>;

// The kernels that `processes` launched or that were sampled. Every sample goes to one of them,
// unless AllowForUnnamedCallees withholds it.
KernelsByKey GatherKernels(const recording::Recording& recording,
                           const std::vector<const recording::Process*>& processes,
                           const SamplingOutcome& sampling, Symbols& symbols);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_KERNEL_FACTS_H_
