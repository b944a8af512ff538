#ifndef WARPLINE_SAMPLING_CALL_HANDLER_H_
#define WARPLINE_SAMPLING_CALL_HANDLER_H_

#include <atomic>

#include "sampling/session.h"
#include "sampling/subscription.h"

namespace warpline::sampling {

// What a session does around each of the program's calls, on the thread that makes it.
class CallHandler final : public Listener {
 public:
  explicit CallHandler(Session& session) : session_(session) {}

  void OnEnter(CallType type, const CUpti_CallbackData& call) override;
  void OnExit(CallType type, const CUpti_CallbackData& call) override;
  void OnContextCreated(CUcontext context) override;
  void OnContextDestroyed(CUcontext context) override;
  void OnModuleLoaded(Module module) override;
  void OnModuleUnloading(Module module) override;
  void OnModuleLaunched(Module module) override;
  void OnException() noexcept override;

 private:
  struct Call;
  static Call& ThisCall();

  bool EnterRoutineLaunch(Call& state, CallType type, const CUpti_CallbackData& call);
  void Enter(Call& state, CallType type, const CUpti_CallbackData& call);
  void EnterLaunch(Call& state, CallType type, const CUpti_CallbackData& call);
  bool MayTime(const Launch& launch) const;
  void BeginTiming(Call& state) const;
  void ExitLaunch(Call& state, const CUpti_CallbackData& call, bool succeeded);
  void KeepArguments(const Call& state, CallType type, const CUpti_CallbackData& call,
                     KernelTable::Tallied tallied) const;
  void EnterFree(Call& state, AddressRange range) const;
  void ForgetHandles() const;
  void EnterGraphLaunch(Call& state, CallType type, const CUpti_CallbackData& call);
  void ExitGraphLaunch(Call& state, CallType type, const CUpti_CallbackData& call, bool succeeded);
  void EnterTeardown(Call& state, CallType type, const CUpti_CallbackData& call);
  void ExitOther(Call& state, CallType type, const CUpti_CallbackData& call, bool succeeded);
  void NoteImage(Call& state, const CUpti_CallbackData& call);
  void BeginAheadOfCallees(Call& state, const CUpti_CallbackData& call);
  // Decides whether the launch is wanted. If so, sampling has been started if it could be.
  void Admit(Call& state, uint64_t matching_kernels);
  void TellTracer(const Call& state, Kernel* kernel, bool programmatic) const;
  void NoteStream(const Call& state, CUstream stream);
  void Preload(const Launch& launch) const;
  void EndAtLimit(Call& state);

  Session& session_;
  std::atomic<bool> graphs_launched_ = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CALL_HANDLER_H_
