#include "cli/process/process_tree.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace warpline::cli {

std::time_t ProcessStatus::StartTime() const {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return std::time(nullptr) - uptime.tv_sec +
         static_cast<std::time_t>(start_ticks) / sysconf(_SC_CLK_TCK);
}

std::optional<ProcessStatus> StatusOfProcess(pid_t pid) {
  // The fields that follow "PID (NAME)", as proc(5) lists them.
  constexpr size_t kState = 0, kParent = 1, kStartTime = 19;
  std::string stat;
  std::getline(std::ifstream(absl::StrCat("/proc/", pid, "/stat")), stat, '\0');
  const std::vector<std::string> fields =
      absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ', absl::SkipEmpty());
  ProcessStatus status;
  if (fields.size() <= kStartTime || fields[kState] == "Z" ||
      !absl::SimpleAtoi(fields[kParent], &status.parent) ||
      !absl::SimpleAtoi(fields[kStartTime], &status.start_ticks)) {
    return std::nullopt;
  }
  return status;
}

std::vector<pid_t> ProcessTree(pid_t root) {
  std::multimap<pid_t, pid_t> children;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", error)) {
    pid_t pid = 0;
    if (!absl::SimpleAtoi(entry.path().filename().string(), &pid)) continue;
    if (const auto status = StatusOfProcess(pid)) children.emplace(status->parent, pid);
  }
  std::vector<pid_t> tree{root};
  for (size_t i = 0; i < tree.size(); ++i) {
    while (auto child = children.extract(tree[i])) tree.push_back(child.mapped());
  }
  return tree;
}

}  // namespace warpline::cli
