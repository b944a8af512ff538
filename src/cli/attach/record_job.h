#ifndef WARPLINE_CLI_ATTACH_RECORD_JOB_H_
#define WARPLINE_CLI_ATTACH_RECORD_JOB_H_

#include <sys/types.h>

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "cli/attach/job.h"
#include "recording/recording.h"
#include "sampling/attach_protocol.h"

namespace warpline::cli {

// What became of one process.
struct MemberResult {
  pid_t pid = 0;
  bool begun = false;
  std::optional<sampling::AttachSummary> summary;  // Unless it refused, ended or fell silent.
  std::vector<recording::Problem> problems;        // Each names the process.
};

// Has all members record at once, and returns when they have detached. `on_facts` receives their
// facts, by pid. `goes_on` is called several times a second with how long the first member has been
// recording, if one has begun; once it returns false, the recording ends early.
std::vector<MemberResult> RecordJob(std::vector<JobMember> members,
                                    const sampling::AttachRequest& request,
                                    absl::FunctionRef<void(pid_t, recording::Recording)> on_facts,
                                    absl::FunctionRef<bool(std::optional<Duration>)> goes_on);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_ATTACH_RECORD_JOB_H_
