#ifndef WARPLINE_ATTRIBUTION_ATTRIBUTE_H_
#define WARPLINE_ATTRIBUTION_ATTRIBUTE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "recording/recording.h"
#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::attribution {

// Turns raw facts into time, stalls and counts by kernel, call site, line and instruction. It fails
// only on bad options: what is wrong with the recording becomes a warning. Verdicts and findings
// are left to advice.
absl::StatusOr<Results> Attribute(const recording::Recording& recording,
                                  const AnalysisOptions& options);

// The same for launches that were emulated and never ran: one kernel for each of the recording's
// counts, with no time and no samples. `options.kernel` is ignored.
Results AttributeCounts(const recording::Recording& recording, const AnalysisOptions& options);

// Those of Results::processes, in its order: all but the second runs that only counted.
std::vector<const recording::Process*> TimedProcesses(const recording::Recording& recording);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_ATTRIBUTE_H_
