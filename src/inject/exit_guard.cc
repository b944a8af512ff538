#include "inject/exit_guard.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "base/clock.h"

namespace warpline::inject {
namespace {

constinit std::atomic<pid_t> guarded_pid = 0;
constinit std::atomic<int> exit_guards = 0;
constinit std::atomic<bool> process_exits = false;

void AwaitGuards() {
  // A forked child may have inherited the guard of a thread that it lacks.
  if (guarded_pid != getpid() || process_exits.exchange(true)) return;
  const Deadline deadline = After(std::chrono::seconds(3));
  while (exit_guards > 0 && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

void ExitGuard::ComeFirstAtExit() {
  guarded_pid = getpid();
  std::atexit(&AwaitGuards);
  if (gettid() != getpid()) return;
  // The main thread's own objects are destroyed before any handler runs.
  static thread_local const struct AtEndOfMainThread {
    ~AtEndOfMainThread() { AwaitGuards(); }
  } at_end;
}

bool ExitGuard::ProcessExits() { return process_exits; }

ExitGuard::ExitGuard() { ++exit_guards; }

ExitGuard::~ExitGuard() { --exit_guards; }

}  // namespace warpline::inject
