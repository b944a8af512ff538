// The further runs of the program that --rerun, --counters and --check-overhead ask for.

#ifndef WARPLINE_CLI_RUN_RUN_AGAIN_H_
#define WARPLINE_CLI_RUN_RUN_AGAIN_H_

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/process/child.h"
#include "recording/recording.h"
#include "sampling/launcher_protocol.h"

namespace warpline::cli {

// The user's program, to be run once or more.
class Program {
 public:
  Program(std::vector<std::string> argv, std::filesystem::path injection_library);

  // If standard input is a file, each launch reads it from where the first did. A null `request`
  // runs the program natively.
  Launch Prepare(const sampling::LauncherRequest* request) const;

 private:
  std::vector<std::string> argv_;
  std::filesystem::path injection_library_;
  off_t input_offset_;
};

// Runs the program for the hardware to count its kernels, each with one of `shapes`. A counted
// launch may never end, so one that outlasts the budget ends the run. Returns what went wrong;
// `first` is how the first run ended.
std::optional<recording::Problem> RunToCount(Supervisor& supervisor, const Program& program,
                                             const sampling::LauncherRequest& request,
                                             const sampling::ShapesByKernel& shapes,
                                             const Ending& first);

// Runs the program for the GPU's performance counters to be read. Returns what went wrong.
std::optional<recording::Problem> RunForCounters(Supervisor& supervisor, const Program& program,
                                                 const sampling::LauncherRequest& request,
                                                 const Ending& first);

// Times `pairs` native and profiled runs in turn, and returns a sentence on the slowdown, or on why
// it is unknown. The request's folder is emptied after each run.
std::string MeasureOverhead(Supervisor& supervisor, const Program& program,
                            const sampling::LauncherRequest& request, const Ending& first,
                            uint64_t pairs);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_RUN_RUN_AGAIN_H_
