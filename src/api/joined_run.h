#ifndef WARPLINE_API_JOINED_RUN_H_
#define WARPLINE_API_JOINED_RUN_H_

#include <memory>

#include "absl/status/statusor.h"
#include "recording/recording.h"

namespace warpline::api {

// A Profiler's part of the collection that `warpline run` has going in this process. It consists of
// one stretch of that collection, or of several if the Profiler pauses.
class JoinedRun {
 public:
  // Null if the process is not under `warpline run`. With `manual_start`, the first stretch is
  // discarded if SetPaused(false) is called during it.
  static absl::StatusOr<std::unique_ptr<JoinedRun>> Join(bool manual_start);
  ~JoinedRun();
  JoinedRun(const JoinedRun&) = delete;
  JoinedRun& operator=(const JoinedRun&) = delete;

  // Ends the current stretch, or begins another.
  absl::Status SetPaused(bool paused);

  // The facts of all stretches. For use once.
  absl::StatusOr<recording::Recording> Leave();

 private:
  using JoinFunction = int (*)();
  using LeaveFunction = int (*)(const char*);
  JoinedRun(JoinFunction join, LeaveFunction leave, bool manual_start)
      : join_(join), leave_(leave), awaits_resume_(manual_start) {}

  absl::StatusOr<recording::Recording> EndStretch();

  const JoinFunction join_;
  const LeaveFunction leave_;
  bool awaits_resume_;
  bool joined_ = true;
  // The stretches that have ended, or why one of them is missing.
  absl::StatusOr<recording::Recording> facts_ = recording::Recording{};
};

}  // namespace warpline::api

#endif  // WARPLINE_API_JOINED_RUN_H_
