#ifndef WARPLINE_CLI_SERVE_SCRAPE_H_
#define WARPLINE_CLI_SERVE_SCRAPE_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "cli/attach/job.h"
#include "warpline/options.h"

namespace warpline::cli {

struct ScrapeOptions {
  // Of each interval, how much is recorded. By default it follows from how often the job launches.
  std::optional<double> fraction;
  uint64_t most_recordings = 0;
  CollectOptions collect{.count = Count::kNone};
};

// Takes one profile after another of a job, which must outlive it.
class Scraper {
 public:
  Scraper(const Job& job, ScrapeOptions options) : job_(job), options_(std::move(options)) {}

  // Returns a gzipped pprof profile of the coming `interval`, once that has passed. It records a
  // part at a random place in it, and scales the figures up to the whole. The error is
  // kResourceExhausted if a process has been recorded `most_recordings` times.
  absl::StatusOr<std::string> Scrape(Duration interval, const std::atomic<bool>& cancelled);

 private:
  const Job& job_;
  const ScrapeOptions options_;
  double launches_per_second_ = 0;  // Of the busiest process in the last profile.
};

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_SERVE_SCRAPE_H_
