#ifndef WARPLINE_API_OWN_COLLECTION_H_
#define WARPLINE_API_OWN_COLLECTION_H_

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "cuda/problem.h"
#include "recording/merge.h"
#include "sampling/collector.h"

namespace warpline::api {

// A collection of this library's own, kept in memory.
class OwnCollection {
 public:
  absl::Status Start(sampling::Collector::Config config) {
    config.sink = [facts = facts_](recording::Recording later) {
      recording::Merge(*facts, std::move(later));
    };
    auto collector = sampling::Collector::Start(std::move(config));
    if (!collector.ok()) return collector.status();
    collector_ = *std::move(collector);
    return absl::OkStatus();
  }

  absl::Status SetPaused(bool paused) {
    if (collector_->inherited()) return Forked();
    paused ? collector_->Pause() : collector_->Resume();
    return absl::OkStatus();
  }

  absl::StatusOr<recording::Recording> Stop() {
    if (collector_->inherited()) return Forked();
    if (!sampling::Collector::Detach(std::move(collector_))) {
      facts_->problems.insert(
          {recording::kStillAttached,
           "CUPTI stays attached, since detaching is not safe beside other threads that use CUDA, "
           "on a busy GPU, or after the hardware has counted. Launches cost about a tenth more, "
           "and another profiler may be unable to trace."});
    }
    return std::move(*facts_);
  }

 private:
  static absl::Status Forked() {
    return cuda::Error("forked", "This profiler belongs to the parent process.");
  }

  // Shared, since a collector outlives us if it ended over a kernel that is still running.
  std::shared_ptr<recording::Recording> facts_ = std::make_shared<recording::Recording>();
  std::unique_ptr<sampling::Collector> collector_;
};

}  // namespace warpline::api

#endif  // WARPLINE_API_OWN_COLLECTION_H_
