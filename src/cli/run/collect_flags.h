// The flags that `run` and `attach` share: what to collect, and where to save it.

#ifndef WARPLINE_CLI_RUN_COLLECT_FLAGS_H_
#define WARPLINE_CLI_RUN_COLLECT_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "cli/run/run_pattern.h"
#include "warpline/options.h"

namespace warpline::cli {

struct CollectArgs {
  std::string output;
  std::string collect = "lines";
  std::string start = "auto";  // Each command declares --start itself.
  std::string count = "auto";
  std::string kernel;
  uint64_t skip = 0;
  uint64_t launches = 0;
  uint64_t period = 0;
  uint64_t count_launch = CollectOptions().count_launch;
  std::optional<double> count_budget;
  bool counters = false;
  bool no_sources = false;
  bool no_callers = false;
  bool quiet = false;
  bool operator==(const CollectArgs&) const = default;
};

struct CollectPlan {
  OutputPattern output;
  bool output_was_named = false;  // Then it is written even if there is nothing to record.
  CollectOptions options;
  bool counters = false;
  bool embed_sources = true;
  bool hotspots = true;
};

// Returns the command's `own` flags, followed by those that fill `args`.
std::vector<Flag> WithCollectFlags(std::vector<Flag> own, CollectArgs& args);

// An error is one of usage.
absl::StatusOr<CollectPlan> PlanCollection(const CollectArgs& args);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_RUN_COLLECT_FLAGS_H_
