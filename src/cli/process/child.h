// Runs other programs, so that they notice as little as possible of the command above them.

#ifndef WARPLINE_CLI_PROCESS_CHILD_H_
#define WARPLINE_CLI_PROCESS_CHILD_H_

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace warpline::cli {

struct Launch {
  std::vector<std::string> argv;                   // The first is searched for in PATH.
  std::map<std::string, std::string> environment;  // Added to the command's own.
  std::filesystem::path folder;                    // Empty for the command's own.
  bool silent = false;                             // Its output and errors are discarded.
};

// Returns only on failure, which is kNotFound if there is no such program.
absl::Status ReplaceThisProcess(const Launch& launch);

struct Ending {
  int exit_status = 0;
  int signal = 0;  // If one ended it.
  bool operator==(const Ending&) const = default;

  std::string Describe() const;  // Such as "exited with status 3".
};

// While one of these lives, a signal that would end the command goes to the child instead, or is
// dropped if there is none. The child stays in the command's process group, and so on its terminal.
// For a process with one thread.
class Supervisor {
 public:
  static constexpr std::chrono::milliseconds kTick{200};
  enum class Verdict : uint8_t { kGoOn, kKill };  // Kill takes the child's descendants too.

  Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  // Runs a program to its end, calling `tick` at its start and then every kTick. Fails, with
  // kNotFound if there is no such program, only if it cannot start.
  absl::StatusOr<Ending> Run(const Launch& launch, const std::function<Verdict()>& tick = {});

  // Whether a signal has asked for the work to end, as Ctrl-C does.
  bool Interrupted();
  int interruption() const { return interruption_; }  // That signal.

 private:
  absl::StatusOr<pid_t> Spawn(const Launch& launch) const;

  sigset_t watched_{};
  sigset_t inherited_mask_{};
  struct sigaction inherited_sigchld_ {};
  int interruption_ = 0;
};

// Ends the command as the child ended: returns its exit status, or dies by its signal.
int EndLike(const Ending& ending);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_PROCESS_CHILD_H_
