// Errors of collection carry a stable code beside their message, which gives cause and remedy.

#ifndef WARPLINE_CUDA_PROBLEM_H_
#define WARPLINE_CUDA_PROBLEM_H_

#include <string>

#include "absl/status/status.h"
#include "recording/recording.h"

namespace warpline::cuda {

absl::Status Error(const std::string& code, const std::string& message);

inline absl::Status AlreadyProfiling() {
  return Error("already_profiling", "warpline is already profiling this process. Stop that first.");
}

// Any error of the further run of --counters becomes this one, so that it is not taken for one of
// the profiled run.
inline absl::Status InCountersRun(const std::string& message) {
  return Error(recording::kCountersIncomplete, "In the run for --counters: " + message);
}

recording::Problem ToProblem(const absl::Status& error);

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_PROBLEM_H_
