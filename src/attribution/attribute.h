// Attribution turns the raw facts of a recording into a model of costs, in these steps:
//
//   gather/      collects what the recording says of each kernel, and works out the kernel's time.
//   breakdown/   shares that time among instructions and lines, with the code that source/ reads.
//   projection/  makes the public Results from the model, once advice has added to it.

#ifndef WARPLINE_ATTRIBUTION_ATTRIBUTE_H_
#define WARPLINE_ATTRIBUTION_ATTRIBUTE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "attribution/model/analysis.h"
#include "recording/recording.h"
#include "warpline/options.h"

namespace warpline::attribution {

// The time, stalls and counts of each kernel, line and instruction. It fails only on bad options:
// what is wrong with the recording becomes a warning. The result does not refer to the recording.
absl::StatusOr<model::Analysis> Attribute(const recording::Recording& recording,
                                          const AnalysisOptions& options);

// The same for launches that were emulated and never ran: one kernel for each of the recording's
// counts, with no time and no samples. `options.kernel` is ignored.
model::Analysis AttributeCounts(const recording::Recording& recording,
                                const AnalysisOptions& options);

// The processes of Analysis::processes, in its order: all but the second runs that only counted.
std::vector<const recording::Process*> TimedProcesses(const recording::Recording& recording);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_ATTRIBUTE_H_
