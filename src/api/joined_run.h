#ifndef WARPLINE_API_JOINED_RUN_H_
#define WARPLINE_API_JOINED_RUN_H_

#include <memory>

#include "absl/status/statusor.h"
#include "recording/recording.h"

namespace warpline::api {

// A stretch of the collection that `warpline run` has going in this process.
class JoinedRun {
 public:
  // Null if the process is not under `warpline run`.
  static absl::StatusOr<std::unique_ptr<JoinedRun>> Join();
  ~JoinedRun();
  JoinedRun(const JoinedRun&) = delete;
  JoinedRun& operator=(const JoinedRun&) = delete;

  // The facts since Join. For use once.
  absl::StatusOr<recording::Recording> Leave();

 private:
  using LeaveFunction = int (*)(const char*);
  explicit JoinedRun(LeaveFunction leave) : leave_(leave) {}

  LeaveFunction leave_;
};

}  // namespace warpline::api

#endif  // WARPLINE_API_JOINED_RUN_H_
