#ifndef WARPLINE_RECORDING_MERGE_H_
#define WARPLINE_RECORDING_MERGE_H_

#include "recording/recording.h"

namespace warpline::recording {

// Adds `later` to `into`, in time proportional to `later`. Merging is associative. Facts of one
// process id add up too, so the same file must not be merged twice.
void Merge(Recording& into, Recording later);

// Adds one counted launch of `kernel` under its own source and shape, as Merge would.
void MergeCounts(Recording& into, const FunctionKey& kernel, CountedLaunch later);

// Adds further samples of a kernel's performance counters. A counter that either lacks is unknown.
void MergeCounters(KernelCounters& into, const KernelCounters& later);

void MergeSiteLaunches(SiteLaunches& into, const SiteLaunches& later);

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_MERGE_H_
