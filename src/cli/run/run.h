#ifndef WARPLINE_CLI_RUN_RUN_H_
#define WARPLINE_CLI_RUN_RUN_H_

#include <cstdint>
#include <string>
#include <vector>

#include "cli/run/collect_flags.h"

namespace warpline::cli {

struct RunPlan : CollectPlan {
  std::vector<std::string> argv;
  bool rerun = false;
  uint64_t overhead_pairs = 0;
};

// Profiles a program, saves its recording and reports on it. Ends as the program did.
int RunAndReport(const RunPlan& plan);

// Becomes the program, made ready for `warpline attach`. Returns only if it cannot start.
int RunDormant(const std::vector<std::string>& argv);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_RUN_RUN_H_
