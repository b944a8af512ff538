#include "cli/process/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "cli/process/process_tree.h"

namespace warpline::cli {
namespace {

constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
constexpr std::array kOtherForwardedSignals{SIGUSR1, SIGUSR2, SIGALRM};

bool AsksToEnd(int number) {
  struct sigaction action {};
  sigaction(number, nullptr, &action);  // Under nohup, SIGHUP asks for nothing.
  return action.sa_handler != SIG_IGN &&
         std::find(kEndingSignals.begin(), kEndingSignals.end(), number) != kEndingSignals.end();
}

// SIGKILL cannot be forwarded, so the kernel is asked to pass on the command's death.
void DieWith(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) raise(SIGKILL);
}

// Tells a signal sent to the command alone from one sent to its whole process group, which the
// child has had already: a terminal, `timeout` and mpirun send those. The signal itself does not
// say, so an idle process stands in the group, and dies of the second kind. It has a name of its
// own, which `pkill warpline` does not match.
class Witness {
 public:
  Witness() { Start(); }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() { Stop(); }

  bool AlsoGot(int number) {
    const int fate = Stop();
    Start();
    return fate == number;
  }

  // One that was killed by itself must not vouch for a later signal.
  void ReplaceIfDead() {
    if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) == pid_) Start();
  }

 private:
  void Start() {
    const pid_t parent = getpid();
    pid_ = fork();
    if (pid_ != 0) return;
    DieWith(parent);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGQUIT);  // It would dump core.
    for (const int number : kEndingSignals) signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    execlp("sleep", "sleep", "2147483647", nullptr);
    _exit(127);
  }

  // The first fatal signal is the one that a process is said to have died of.
  int Stop() const {
    int status = 0;
    if (pid_ < 0 || kill(pid_, SIGKILL) != 0 || waitpid(pid_, &status, 0) < 0) return 0;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  }

  pid_t pid_ = -1;
};

void KillTree(pid_t root) {
  for (const pid_t pid : ProcessTree(root)) kill(pid, SIGKILL);
}

// Returns only on failure, with errno set.
void Become(const Launch& launch) {
  for (const auto& [name, value] : launch.environment) setenv(name.c_str(), value.c_str(), 1);
  if (!launch.folder.empty() && chdir(launch.folder.c_str()) != 0) return;
  if (launch.silent) {
    const int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (dup2(null, STDOUT_FILENO) < 0 || dup2(null, STDERR_FILENO) < 0) return;
  }
  std::vector<char*> argv;
  argv.reserve(launch.argv.size() + 1);
  for (const std::string& word : launch.argv) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
}

}  // namespace

absl::Status ReplaceThisProcess(const Launch& launch) {
  Become(launch);
  return absl::ErrnoToStatus(errno, "cannot run " + launch.argv.front());
}

std::string Ending::Describe() const {
  return signal == 0 ? absl::StrCat("exited with status ", exit_status)
                     : absl::StrCat("was ended by signal ", signal, " (", strsignal(signal), ")");
}

Supervisor::Supervisor() {
  sigemptyset(&watched_);
  for (const int number : kEndingSignals) sigaddset(&watched_, number);
  for (const int number : kOtherForwardedSignals) sigaddset(&watched_, number);
  sigaddset(&watched_, SIGCHLD);
  sigaddset(&watched_, SIGPIPE);  // A closed standard error must not cost the recording.
  sigprocmask(SIG_BLOCK, &watched_, &inherited_mask_);
  struct sigaction by_default {};  // Were SIGCHLD ignored, there would be no exit status.
  sigaction(SIGCHLD, &by_default, &inherited_sigchld_);
}

Supervisor::~Supervisor() {
  Interrupted();
  sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
}

bool Supervisor::Interrupted() {
  const timespec no_wait{};
  for (int number = 0; (number = sigtimedwait(&watched_, nullptr, &no_wait)) > 0;) {
    if (AsksToEnd(number)) interruption_ = number;
  }
  return interruption_ != 0;
}

absl::StatusOr<pid_t> Supervisor::Spawn(const Launch& launch) const {
  const auto failed = [&](int error) {
    return absl::ErrnoToStatus(error, "cannot run " + launch.argv.front());
  };
  std::array<int, 2> report{};  // Closes unwritten if the program starts.
  if (pipe2(report.data(), O_CLOEXEC) != 0) return failed(errno);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  int error = pid < 0 ? errno : 0;
  if (pid == 0) {
    DieWith(parent);
    sigaction(SIGCHLD, &inherited_sigchld_, nullptr);
    sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
    Become(launch);
    error = errno;
    std::ignore = write(report[1], &error, sizeof error);
    _exit(1);
  }
  close(report[1]);
  if (read(report[0], &error, sizeof error) > 0) waitpid(pid, nullptr, 0);
  close(report[0]);
  if (error != 0) return failed(error);
  return pid;
}

absl::StatusOr<Ending> Supervisor::Run(const Launch& launch, const std::function<Verdict()>& tick) {
  const absl::StatusOr<pid_t> child = Spawn(launch);
  if (!child.ok()) return child.status();
  Witness witness;
  const timespec patience{.tv_nsec = std::chrono::nanoseconds(kTick).count()};
  auto next_tick = std::chrono::steady_clock::now();
  int status = 0;
  do {
    if (const auto now = std::chrono::steady_clock::now(); tick && now >= next_tick) {
      next_tick = now + kTick;
      if (tick() == Verdict::kKill) KillTree(*child);
    }
    siginfo_t info{};
    const int number = sigtimedwait(&watched_, &info, &patience);
    if (number < 0) witness.ReplaceIfDead();
    if (number < 0 || number == SIGCHLD || number == SIGPIPE) continue;
    if (AsksToEnd(number)) interruption_ = number;
    const bool typed = info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    const bool to_group = witness.AlsoGot(number) || typed;
    if (!to_group || getpgid(*child) != getpgrp()) kill(*child, number);
  } while (waitpid(*child, &status, WNOHANG) == 0);
  return WIFSIGNALED(status) ? Ending{.signal = WTERMSIG(status)}
                             : Ending{.exit_status = WEXITSTATUS(status)};
}

int EndLike(const Ending& ending) {
  if (ending.signal == 0) return ending.exit_status;
  prctl(PR_SET_DUMPABLE, 0);  // The command's core would take the place of the program's.
  signal(ending.signal, SIG_DFL);
  raise(ending.signal);
  return 128 + ending.signal;  // The first process of a container cannot signal itself.
}

}  // namespace warpline::cli
