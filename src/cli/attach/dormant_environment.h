#ifndef WARPLINE_CLI_ATTACH_DORMANT_ENVIRONMENT_H_
#define WARPLINE_CLI_ATTACH_DORMANT_ENVIRONMENT_H_

#include <sys/types.h>

#include <string>

#include "absl/status/statusor.h"
#include "sampling/launcher_protocol.h"

namespace warpline::cli {

// The variables that make a program wait for `warpline attach`, as a member of `job`.
absl::StatusOr<sampling::Variables> DormantEnvironment(const std::string& job);

// The name of the job if this process is, or was, `warpline run --start attach`.
std::string JobStartedBy(pid_t pid);

// Whether the process began with those variables. A program can overwrite that record.
bool BeganDormant(pid_t pid);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_ATTACH_DORMANT_ENVIRONMENT_H_
