#ifndef WARPLINE_SAMPLING_CALLS_CALL_HANDLER_H_
#define WARPLINE_SAMPLING_CALLS_CALL_HANDLER_H_

#include "cuda/subscription.h"
#include "sampling/calls/call_state.h"
#include "sampling/calls/launch_handler.h"
#include "sampling/session.h"

namespace warpline::sampling {

// What a session does around each of the program's calls, on the thread that makes it. It keeps the
// thread inside the gate for the whole call, brings the registry up to date, and shows the call to
// the sources.
class CallHandler final : public cuda::Listener {
 public:
  explicit CallHandler(Session& session)
      : session_(session), registry_(session.registry()), launches_(session) {}

  void OnEnter(cuda::CallType type, const CUpti_CallbackData& data) override;
  void OnExit(cuda::CallType type, const CUpti_CallbackData& data) override;
  void OnContextCreated(CUcontext context) override;
  void OnContextDestroyed(CUcontext context) override;
  void OnModuleLoaded(cuda::Module module) override;
  void OnModuleUnloading(cuda::Module module) override;
  void OnModuleLaunched(cuda::Module module) override;
  void OnException() noexcept override;

 private:
  // These are for every call but the direct launch of a kernel.
  void Enter(CallState& call);
  void Exit(CallState& call);
  void EnterTeardown(CallState& call);
  void ExitContextCreation(CallState& call);
  void ExitGraphChange(const CallState& call);
  void ExitCaptureChange(const CallState& call);
  void ExitUnload(const CallState& call);
  void EndAtLastLaunch(ThreadLocks& locks);

  Session& session_;
  Registry& registry_;
  LaunchHandler launches_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CALLS_CALL_HANDLER_H_
