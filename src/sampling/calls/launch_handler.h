#ifndef WARPLINE_SAMPLING_CALLS_LAUNCH_HANDLER_H_
#define WARPLINE_SAMPLING_CALLS_LAUNCH_HANDLER_H_

#include <atomic>

#include "cuda/subscription.h"
#include "sampling/calls/call_state.h"
#include "sampling/calls/first_launch_pacer.h"
#include "sampling/session.h"

namespace warpline::sampling {

// What a session does around the launch of a kernel or a graph. It runs on the launching thread,
// inside the gate.
//
// Most launches of a long program are *routine*: they repeat the shape of a familiar kernel's last
// launch, and no source wants to see them. They are only tallied, without a lock or an allocation.
class LaunchHandler {
 public:
  explicit LaunchHandler(Session& session) : session_(session), registry_(session.registry()) {}

  // Returns whether the launch is routine. If so, neither Enter nor Exit is called for it.
  bool EnterIfRoutine(CallState& call);
  void Enter(CallState& call);
  // From inside the driver, while a launch awaits its cubin.
  void OnModuleLaunched(CallState& call, cuda::Module module);
  void Exit(CallState& call);

  // These precede and follow the sources' BeforeCall.
  void AdmitGraph(CallState& call);
  static void NoteWhetherSampled(CallState& call, const Submission& submission);
  void ExitGraph(const CallState& call);
  bool graphs_were_launched() const {
    return graphs_were_launched_.load(std::memory_order_relaxed);
  }

 private:
  // Does what is needed only in the first launches of a kernel with one shape.
  void NoteEarlyLaunch(const DirectLaunch& launch);

  Session& session_;
  Registry& registry_;
  FirstLaunchPacer pacer_;
  std::atomic<bool> graphs_were_launched_ = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CALLS_LAUNCH_HANDLER_H_
