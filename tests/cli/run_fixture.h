#ifndef WARPLINE_TESTS_CLI_RUN_FIXTURE_H_
#define WARPLINE_TESTS_CLI_RUN_FIXTURE_H_

#include <gtest/gtest.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "recording/file.h"
#include "tests/recording/scratch_folder.h"

namespace warpline::cli {

// Runs bash scripts in an empty folder, with `warpline` and `part_writer` on PATH.
class InShell : public ::testing::Test {
 protected:
  // Returns the exit status, or minus the signal.
  int Sh(const std::string& script) {
    const pid_t pid = fork();
    if (pid == 0) Exec("exec </dev/null >\"$LOGS/out\" 2>\"$LOGS/err\"\n" + script);
    const int status = Wait(pid);
    out_ = logs_.Read("out");
    err_ = logs_.Read("err");
    return status;
  }

  // As Sh, with all output in out_. `keys` are typed once the file "ready" exists.
  int OnTerminal(const std::string& script, const std::string& keys = "") {
    int terminal = -1;
    const pid_t pid = forkpty(&terminal, nullptr, nullptr, nullptr);
    if (pid == 0) Exec("export TERM=xterm\n" + script);
    while (!keys.empty() && !std::filesystem::exists(folder_ / "ready")) usleep(5000);
    EXPECT_EQ(write(terminal, keys.data(), keys.size()), std::ssize(keys));
    out_.clear();
    std::array<char, 4096> bytes{};
    for (ssize_t size = 0; (size = read(terminal, bytes.data(), bytes.size())) > 0;) {
      out_.append(bytes.data(), size);
    }
    const int status = Wait(pid);
    close(terminal);
    return status;
  }

  recording::Recording Open(const std::string& name) const {
    const auto loaded = recording::Load(folder_ / name);
    EXPECT_EQ(loaded.status(), absl::OkStatus()) << err_;
    return loaded.value_or(recording::Recording{});
  }

  uint64_t SamplesIn(const std::string& name) const {
    return Open(name).samples[{{1, "scale"}}]["wait"][0].samples;
  }

  recording::ScratchFolder folder_;
  std::string out_;
  std::string err_;

 private:
  [[noreturn]] void Exec(const std::string& script) const {
    setenv("LOGS", logs_.path().c_str(), 1);
    setenv("BUILD", WARPLINE_BINARY_DIR, 1);
    const std::string preamble = R"(
      PATH="$BUILD/bin:$BUILD/tests/bin:$PATH"
      unset RANK WORLD_SIZE "${!SLURM_@}" "${!PMI@}"
      await() { for _ in {1..2000}; do "$@" &>/dev/null && return; sleep 0.01; done; exit 99; }
    )";
    for (const int number : {SIGINT, SIGQUIT}) signal(number, SIG_DFL);
    if (chdir(folder_.path().c_str()) == 0) {
      execlp("bash", "bash", "-c", (preamble + script).c_str(), nullptr);
    }
    _exit(127);
  }

  static int Wait(pid_t pid) {
    int status = 0;
    waitpid(pid, &status, 0);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  }

  recording::ScratchFolder logs_;
};

}  // namespace warpline::cli

#endif  // WARPLINE_TESTS_CLI_RUN_FIXTURE_H_
