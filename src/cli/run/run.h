#ifndef WARPLINE_CLI_RUN_RUN_H_
#define WARPLINE_CLI_RUN_RUN_H_

#include <cstdint>
#include <string>
#include <vector>

#include "cli/run/run_pattern.h"
#include "warpline/options.h"

namespace warpline::cli {

struct RunPlan {
  std::vector<std::string> argv;
  OutputPattern output;
  bool output_was_named = false;  // Then it is written even if there is nothing to record.
  CollectOptions options;
  bool rerun = false;
  bool counters = false;
  uint64_t overhead_pairs = 0;
  bool embed_sources = true;
  bool hotspots = true;
};

// Profiles a program, saves its recording and reports on it. Ends as the program did.
int RunAndReport(const RunPlan& plan);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_RUN_RUN_H_
