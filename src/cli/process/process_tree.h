// The processes of this host, as /proc shows them at one moment.

#ifndef WARPLINE_CLI_PROCESS_PROCESS_TREE_H_
#define WARPLINE_CLI_PROCESS_PROCESS_TREE_H_

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

namespace warpline::cli {

struct ProcessStatus {
  pid_t parent = 0;
  // In clock ticks since the host was booted. With the pid, it names a process for good.
  uint64_t start_ticks = 0;

  std::time_t StartTime() const;
};

// Returns nothing if the process has ended, even if it has not been waited for.
std::optional<ProcessStatus> StatusOfProcess(pid_t pid);

// `root` and its descendants, each before its children.
std::vector<pid_t> ProcessTree(pid_t root);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_PROCESS_PROCESS_TREE_H_
