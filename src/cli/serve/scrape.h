#ifndef WARPLINE_CLI_SERVE_SCRAPE_H_
#define WARPLINE_CLI_SERVE_SCRAPE_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "cli/attach/job.h"
#include "warpline/options.h"

namespace warpline::cli {

struct ScrapeOptions {
  double fraction = 0.1;  // Of each interval, how much is recorded.
  uint64_t most_recordings = 0;
  CollectOptions collect{.count = Count::kNone};
};

// Returns a gzipped pprof profile of the job for the coming `interval`, once that has passed. It
// records a part at a random place in it, and scales the figures up to the whole. The error is
// kResourceExhausted if a process has been recorded `most_recordings` times.
absl::StatusOr<std::string> Scrape(const Job& job, Duration interval, const ScrapeOptions& options,
                                   const std::atomic<bool>& cancelled);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_SERVE_SCRAPE_H_
