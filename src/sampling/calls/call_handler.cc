#include "sampling/calls/call_handler.h"

#include "base/log.h"
#include "cuda/counting_guard.h"

namespace warpline::sampling {
namespace {

using cuda::CallKind;

constinit thread_local CallState this_call;

}  // namespace

void CallHandler::OnEnter(cuda::CallType type, const CUpti_CallbackData& data) {
  CallState& call = this_call;
  call.locks = session_.NewThreadLocks();
  call.type = type;
  call.data = &data;
  call.routine_tally = nullptr;
  call.ends_collection = call.threw = call.awaits_cubin = false;
  call.locks.EnterGate();
  if (type.is_launch() && launches_.EnterIfRoutine(call)) return;

  call.correlation = data.correlationId;
  call.caller = {};
  if (data.context != nullptr) session_.NoteCallInContext(call.locks);
  type.is_launch() ? launches_.Enter(call) : Enter(call);
  // Once CUPTI has detached, this call gets no OnExit.
  if (session_.phase() == Phase::kAbandoned) call.locks.ReleaseAll();
}

void CallHandler::OnExit(cuda::CallType type, const CUpti_CallbackData& data) {
  CallState& call = this_call;
  call.data = &data;
  call.succeeded = *static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS;
  if (call.routine_tally != nullptr) {
    if (call.succeeded) call.routine_tally->AddSampledLaunch();
  } else if (!call.threw && call.locks.inside_gate() != nullptr && type.kind != CallKind::kGated) {
    type.is_launch() ? launches_.Exit(call) : Exit(call);
  }
  call.locks.ReleaseAll();
  if (call.ends_collection) EndAtLastLaunch(call.locks);
}

void CallHandler::Enter(CallState& call) {
  call.graph_launch = {};
  call.created_context = nullptr;
  call.loaded_module.reset();
  call.unloaded_module = false;
  const CallKind kind = call.type.kind;
  if (kind == CallKind::kLibraryLoad || kind == CallKind::kModuleLoad) {
    session_.BeforeImage(call.locks, call.Argument<const void*>(1));
  }
  if (kind == CallKind::kModuleLoad || kind == CallKind::kMayLoadCode ||
      kind == CallKind::kGraphInstantiate) {
    session_.BeforeLoadingCode(call.locks, call.data->context);
  }
  if (kind == CallKind::kConditionalHandle)
    session_.BeforeConditionalGraph(call.locks, call.data->context);
  if (kind == CallKind::kGraphLaunch) launches_.AdmitGraph(call);
  if (kind == CallKind::kProfilerStop && session_.config().options.manual_start) {
    session_.Pause(call.locks);
  }
  if (call.type.tears_down()) EnterTeardown(call);

  for (Source* source : session_.sources()) {
    if (session_.phase() == Phase::kAbandoned) return;
    source->BeforeCall(call);
  }
  LaunchHandler::NoteWhetherSampled(call, call.graph_launch);
}

void CallHandler::EnterTeardown(CallState& call) {
  const CallKind kind = call.type.kind;
  if (kind == CallKind::kContextDestroy) {
    session_.Flush(call.locks,
                   [&](const Context& each) { return each.handle == call.Argument<CUcontext>(); });
  } else if (kind == CallKind::kPrimaryContextReset ||
             (kind == CallKind::kPrimaryContextRelease &&
              registry_.contexts.NotePrimaryRelease(call.Argument<CUdevice>()))) {
    session_.Flush(call.locks, [&](const Context& each) {
      return static_cast<CUdevice>(each.gpu) == call.Argument<CUdevice>();
    });
  }
  // Control is held through the call, so that no drain meets what the call takes away.
  call.locks.TryControl(After(std::chrono::seconds(2))).Keep();
}

void CallHandler::Exit(CallState& call) {
  for (Source* source : session_.sources()) source->AfterCall(call);
  switch (call.type.kind) {
    case CallKind::kGraphLaunch:
      return launches_.ExitGraph(call);
    case CallKind::kGraphInstantiate:
    case CallKind::kGraphEdit:
      return ExitGraphChange(call);
    case CallKind::kBeginCapture:
    case CallKind::kEndCapture:
    case CallKind::kStreamDestroy:
      return ExitCaptureChange(call);
    case CallKind::kModuleLoad:
      if (call.succeeded && call.loaded_module) {
        registry_.cubins.NoteHandle(*call.loaded_module, *call.Argument<CUmodule*>());
      }
      return;
    case CallKind::kModuleUnload:
      return ExitUnload(call);
    case CallKind::kContextCreate:
    case CallKind::kPrimaryContextRetain:
      return ExitContextCreation(call);
    case CallKind::kProfilerStart:
      if (session_.config().options.manual_start) session_.Resume(call.locks);
      return;
    default:
      return;
  }
}

void CallHandler::ExitContextCreation(CallState& call) {
  if (!call.succeeded) return;
  if (call.type.kind == CallKind::kPrimaryContextRetain) {
    registry_.contexts.NotePrimaryRetained(
        static_cast<const cuDevicePrimaryCtxRetain_params*>(call.data->functionParams)->dev);
  }
  if (Context* context =
          session_.IsLive() ? registry_.contexts.Get(call.created_context) : nullptr) {
    context->may_have_work = false;
    session_.AfterContextCreation(call.locks, *context);
  }
}

void CallHandler::ExitGraphChange(const CallState& call) {
  const Context* const context =
      call.succeeded && session_.IsLive() ? registry_.contexts.Get(call.data->context) : nullptr;
  if (context == nullptr) return;
  call.type.kind == CallKind::kGraphEdit
      ? registry_.graphs.OnEdited(*call.data, *context, call.caller)
      : registry_.graphs.OnInstantiated(*call.data, *context, call.caller);
}

void CallHandler::ExitCaptureChange(const CallState& call) {
  CUstream stream = cuda::ExplicitStream(call.type, call.Argument<CUstream>());
  // Some failures to end a capture end it all the same.
  if (call.succeeded ||
      (call.type.kind == CallKind::kEndCapture && !registry_.captures.Includes(stream))) {
    registry_.captures.Set(call.inside_gate(), stream, call.type.kind == CallKind::kBeginCapture);
  }
}

void CallHandler::ExitUnload(const CallState& call) {
  // CUPTI may say nothing of a module that was loaded before we subscribed.
  if (call.unloaded_module || registry_.cubins.KnowsAllModules()) {
    registry_.kernels.ForgetHandlesOf(recording::kUnknownCubin);
  } else {
    registry_.kernels.ForgetAllHandles();
  }
}

void CallHandler::EndAtLastLaunch(ThreadLocks& locks) {
  session_.End(locks, std::chrono::seconds(5));
  if (session_.Release(locks, std::chrono::milliseconds(100))) session_.subscription().Mute();
}

void CallHandler::OnContextCreated(CUcontext context) {
  this_call.created_context = context;
  registry_.contexts.NoteCreation();
}

void CallHandler::OnContextDestroyed(CUcontext context) {
  session_.OnContextDestroyed(
      cuda::Subscription::InsideCall() ? this_call.locks.control() : nullptr, context);
  cuda::CountingGuard::Get().OnContextDestroyed(context);
}

void CallHandler::OnModuleLoaded(cuda::Module module) {
  if (!session_.IsLive()) return;
  registry_.cubins.NoteLoaded(module);
  this_call.loaded_module = module.id;
}

void CallHandler::OnModuleUnloading(cuda::Module module) {
  if (!session_.IsLive()) return;
  // A graph's launch names no cubin, so samples in this one may be yet to come.
  registry_.kernels.ForgetHandlesOf(
      registry_.cubins.NoteUnloading(module, launches_.graphs_were_launched()));
  this_call.unloaded_module = true;
}

void CallHandler::OnModuleLaunched(cuda::Module module) {
  if (cuda::Subscription::InsideCall() && this_call.awaits_cubin)
    launches_.OnModuleLaunched(this_call, module);
}

void CallHandler::OnException() noexcept {
  Log("callback", "an exception was caught");
  this_call.threw = true;
  this_call.ends_collection = this_call.awaits_cubin = false;
  if (cuda::Subscription::InsideCall()) this_call.locks.ReleaseAll();
}

}  // namespace warpline::sampling
