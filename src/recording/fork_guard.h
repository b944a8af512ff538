#ifndef WARPLINE_RECORDING_FORK_GUARD_H_
#define WARPLINE_RECORDING_FORK_GUARD_H_

namespace warpline::recording {

// While one of these lives, a fork in another thread waits, for a second at most. SQLite has
// process-wide locks, and a child that inherited one held would hang at its own first use of
// SQLite, as a Python worker may make. They do not nest.
class ForkGuard {
 public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_FORK_GUARD_H_
