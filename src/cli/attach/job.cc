#include "cli/attach/job.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/attach/dormant_environment.h"
#include "sampling/attach_protocol.h"

namespace warpline::cli {
namespace {

std::optional<uid_t> UserOf(pid_t pid) {
  struct stat status {};
  if (stat(absl::StrCat("/proc/", pid).c_str(), &status) != 0) return std::nullopt;
  return status.st_uid;
}

bool IsInOtherNetwork(pid_t pid) {
  std::error_code error;
  const bool same = std::filesystem::equivalent(absl::StrCat("/proc/", pid, "/ns/net"),
                                                "/proc/self/ns/net", error);
  return !same && !error;
}

}  // namespace

absl::StatusOr<Job> Job::Of(uint64_t pid) {
  const std::optional<ProcessStatus> status = pid <= std::numeric_limits<pid_t>::max()
                                                  ? StatusOfProcess(static_cast<pid_t>(pid))
                                                  : std::nullopt;
  if (!status) return absl::NotFoundError(absl::StrCat("There is no process ", pid, "."));
  return Job(static_cast<pid_t>(pid), *status);
}

bool Job::HasEnded() const {
  const std::optional<ProcessStatus> now = StatusOfProcess(pid_);
  return !now || now->start_ticks != status_.start_ticks;
}

std::set<std::string> Job::JobsOfAncestors() const {
  std::set<std::string> jobs;
  for (pid_t pid = pid_; pid != 0 && jobs.insert(JobStartedBy(pid)).second;)
    pid = StatusOfProcess(pid).value_or(ProcessStatus{}).parent;
  return jobs;
}

absl::StatusOr<std::vector<JobMember>> Job::Connect() const {
  const std::vector<pid_t> tree = ProcessTree(pid_);
  const auto is_below = [&](pid_t pid) { return std::ranges::count(tree, pid) > 0; };
  std::set<std::string> jobs = JobsOfAncestors();
  std::map<pid_t, std::pair<std::string, JobMember>> listeners;
  for (const std::string& name : ListeningNames(sampling::kListenerPrefix)) {
    std::optional<Channel> channel = Channel::Connect(name);
    const std::optional<ucred> peer = channel ? channel->Peer() : std::nullopt;
    if (!peer) continue;
    std::string job = sampling::JobOfListener(name);
    if (is_below(peer->pid) && job != sampling::kNoJob) jobs.insert(job);
    listeners.try_emplace(peer->pid, std::move(job),
                          JobMember{peer->pid, peer->uid, *std::move(channel)});
  }
  const std::optional<uid_t> user = UserOf(pid_);
  std::vector<JobMember> members;
  for (auto& [pid, listener] : listeners) {
    auto& [job, member] = listener;
    // Anyone can claim a job's name.
    if (is_below(pid) || (jobs.contains(job) && member.user == user))
      members.push_back(std::move(member));
  }
  if (members.empty()) return WhyNoMembers(tree);
  return members;
}

absl::Status Job::WhyNoMembers(const std::vector<pid_t>& tree) const {
  const std::string process = absl::StrCat("Process ", pid_);
  if (geteuid() != 0 && UserOf(pid_) != geteuid()) {
    return absl::PermissionDeniedError(
        process + " is another user's. Only the program's own user, or root, can attach to it.");
  }
  if (IsInOtherNetwork(pid_)) {
    return absl::FailedPreconditionError(
        process +
        " is in a container with a network of its own. Run this command inside it, as "
        "with `docker exec` or `kubectl exec`.");
  }
  if (std::ranges::any_of(tree, BeganDormant)) {
    return absl::UnavailableError(
        process + " is ready for warpline, but no process of its job has used CUDA yet.");
  }
  return absl::FailedPreconditionError(
      process +
      " was not started for attaching, or has not used CUDA yet. Start the program with "
      "`warpline run --start attach -- PROGRAM`, or with the variables that `warpline "
      "env` prints.");
}

}  // namespace warpline::cli
