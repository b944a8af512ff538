#ifndef WARPLINE_ATTRIBUTION_TIMELINE_ANALYZE_H_
#define WARPLINE_ATTRIBUTION_TIMELINE_ANALYZE_H_

#include "absl/status/statusor.h"
#include "recording/recording.h"
#include "warpline/results.h"
#include "warpline/timeline.h"

namespace warpline::attribution {

// Where the wall time went, in each process that has activities on a GPU. `results` are those of
// the same recording. It takes time n log n in the number of activities, and fails, with the
// reason, if there is none.
absl::StatusOr<Timeline> AnalyzeTimeline(const recording::Recording& recording,
                                         const Results& results);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_TIMELINE_ANALYZE_H_
