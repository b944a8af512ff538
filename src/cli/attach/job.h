// Finds the dormant GPU processes of a job.
//
// The job of a process is that process, all below it, and all that came from the same `warpline run
// --start attach` as any of those.

#ifndef WARPLINE_CLI_ATTACH_JOB_H_
#define WARPLINE_CLI_ATTACH_JOB_H_

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/channel.h"
#include "cli/process/process_tree.h"

namespace warpline::cli {

struct JobMember {
  pid_t pid = 0;
  uid_t user = 0;
  Channel channel;  // Its process waits a few seconds for a request.
};

class Job {
 public:
  // Fails if there is no such process.
  static absl::StatusOr<Job> Of(uint64_t pid);

  pid_t pid() const { return pid_; }
  std::time_t started() const { return status_.StartTime(); }
  bool HasEnded() const;

  // Returns at least one, by pid. The error is kUnavailable if the job was started for attaching
  // but has not used CUDA yet.
  absl::StatusOr<std::vector<JobMember>> Connect() const;

 private:
  Job(pid_t pid, ProcessStatus status) : pid_(pid), status_(status) {}
  std::set<std::string> JobsOfAncestors() const;
  absl::Status WhyNoMembers(const std::vector<pid_t>& tree) const;

  pid_t pid_;
  ProcessStatus status_;
};

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_ATTACH_JOB_H_
