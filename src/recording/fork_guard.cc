#include "recording/fork_guard.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>

namespace warpline::recording {
namespace {

// Counters and not a lock, since a child must be able to reset them, and a fork to give up.
std::atomic<int> live_guards = 0;
std::atomic<int> pending_forks = 0;

void BeforeFork() {
  ++pending_forks;
  for (int ms = 0; ms < 1000 && live_guards > 0; ++ms) usleep(1000);
}

void AfterForkInParent() { --pending_forks; }

void AfterForkInChild() {
  live_guards = 0;
  pending_forks = 0;
}

}  // namespace

ForkGuard::ForkGuard() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);
  ++live_guards;
  // The fork may itself be waiting for a lock of the caller's, so this wait is bounded too.
  for (int ms = 0; ms < 1000 && pending_forks > 0; ++ms) {
    --live_guards;
    usleep(1000);
    ++live_guards;
  }
}

ForkGuard::~ForkGuard() { --live_guards; }

}  // namespace warpline::recording
