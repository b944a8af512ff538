#ifndef WARPLINE_INJECT_EXIT_GUARD_H_
#define WARPLINE_INJECT_EXIT_GUARD_H_

namespace warpline::inject {

// A scope in which the thread of a dormant process may use the driver and CUPTI. The process's exit
// waits for it, for a few seconds at most, so as not to take them down meanwhile.
class ExitGuard {
 public:
  // Handlers for exit run in reverse order. So call this at the start, and again after loading a
  // library that has some. On the main thread, one call is enough for an exit by that thread.
  static void ComeFirstAtExit();

  // Once this is true, no work may begin, and work within a guard should end.
  static bool ProcessExits();

  ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();
};

}  // namespace warpline::inject

#endif  // WARPLINE_INJECT_EXIT_GUARD_H_
