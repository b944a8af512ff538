#include "sampling/call_handler.h"

#include <memory>
#include <string_view>
#include <utility>

#include "sampling/code_image.h"
#include "sampling/counting_guard.h"
#include "sampling/errors.h"
#include "sampling/own_calls.h"

namespace warpline::sampling {
namespace {

bool IsForDeviceLaunch(const CUpti_CallbackData& call) {
  const std::string_view name = call.functionName;
  uint64_t flags = 0;
  if (name.starts_with("cuGraphInstantiateWithFlags")) {
    flags = static_cast<const cuGraphInstantiateWithFlags_params*>(call.functionParams)->flags;
  } else if (name.starts_with("cuGraphInstantiateWithParams")) {
    flags = Argument<const CUDA_GRAPH_INSTANTIATE_PARAMS*>(call.functionParams, 2)->flags;
  }
  return (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
}

}  // namespace

// What passes from a call's first callback to its last. It has no destructor, since the program
// still makes calls while thread-local objects are being destroyed.
struct CallHandler::Call {
  Hold hold;
  Tally* tally = nullptr;  // Of a routine launch that is not timed, which needs nothing else.
  Context* context = nullptr;
  CUcontext created = nullptr;
  bool loads_early = false;  // While it creates a context.
  uint32_t correlation = 0;
  bool wanted = false;
  bool passed_over = false;  // It matches, and yet is not wanted.
  bool last = false;         // Of those that --launches asks for.
  bool sampled = false;
  bool frees = false;                     // It is between DeviceMemory's BeginFree and EndFree.
  std::optional<uint32_t> loaded_module;  // CUPTI's id of the last one that it has loaded.
  EmulatedCounts::Pending* pending = nullptr;  // Owned.

  // Of a direct launch that is wanted:
  Launch launch;
  KernelTable::Handle handle;
  bool awaits_cubin = false;
  recording::CubinId cubin = recording::kUnknownCubin;
  bool counted = false;  // By the hardware.
  double timing_probability = 0;
  std::optional<LaunchTimer::Ticket> ticket;

  std::unique_ptr<EmulatedCounts::Pending> TakePending() {
    return std::unique_ptr<EmulatedCounts::Pending>(std::exchange(pending, nullptr));
  }
};

CallHandler::Call& CallHandler::ThisCall() {
  static constinit thread_local Call call;
  return call;
}

void CallHandler::OnEnter(CallType type, const CUpti_CallbackData& call) {
  Call& state = ThisCall();
  state.hold = Hold(session_.locks);
  state.tally = nullptr;
  state.created = nullptr;
  state.correlation = call.correlationId;
  state.pending = nullptr;
  state.wanted = state.last = state.awaits_cubin = state.frees = false;
  state.hold.EnterGate();
  if (type.is_launch() && EnterRoutineLaunch(state, type, call)) return;
  if (session_.trace_awaits_context() && call.context != nullptr) session_.BeginTrace(state.hold);
  Enter(state, type, call);
  if (session_.abandoned()) state.hold.ReleaseAll();
}

// A short cut through EnterLaunch for most launches of a long program: those that repeat the shape
// of a kernel's last, once counting is done with it. False if this is no such launch.
bool CallHandler::EnterRoutineLaunch(Call& state, CallType type, const CUpti_CallbackData& call) {
  if (!session_.steady()) return false;
  const Launch launch = DecodeLaunch(type, call.functionParams);
  Kernel* const kernel = session_.kernels.FindRecent(call.context, launch.function);
  if (kernel == nullptr || !kernel->familiar() || (session_.counts() && !kernel->settled)) {
    return false;
  }
  Tally* const tally = kernel->LatestTally(launch.shape);
  Context* const context = state.context = session_.contexts.Get(call.context);
  if (tally == nullptr || context == nullptr || context->state != Context::State::kSampling ||
      !context->used) {
    return false;
  }
  NoteStream(state, launch.stream);
  state.timing_probability = MayTime(launch) ? tally->ChooseToTime() : 0;
  if (state.timing_probability == 0) {
    context->timer.NoteUntimed(launch.stream);
    state.tally = tally;
    return true;
  }
  state.wanted = state.sampled = true;
  state.launch = launch;
  state.handle = {.kernel = kernel};
  state.counted = false;
  BeginTiming(state);
  return true;
}

void CallHandler::Enter(Call& state, CallType type, const CUpti_CallbackData& call) {
  switch (type.kind) {
    case CallKind::kLaunch:
    case CallKind::kLaunchCooperative:
    case CallKind::kLaunchEx:
      return EnterLaunch(state, type, call);
    case CallKind::kGraphLaunch:
      return EnterGraphLaunch(state, type, call);
    case CallKind::kLibraryLoad:
      return NoteImage(state, call);
    case CallKind::kModuleLoad:
      state.loaded_module.reset();
      NoteImage(state, call);
      [[fallthrough]];
    case CallKind::kMayLoadCode:
      return BeginAheadOfCallees(state, call);
    case CallKind::kGraphInstantiate:
      BeginAheadOfCallees(state, call);
      [[fallthrough]];
    case CallKind::kGraphEdit:
    case CallKind::kBeginCapture:
      return session_.hardware.HoldBackGraph(state.hold);
    case CallKind::kContextCreate:
      state.loads_early = session_.BeginEarlyLoad();
      return;
    case CallKind::kModuleUnload:
    case CallKind::kContextDestroy:
    case CallKind::kPrimaryContextDrop:
      return EnterTeardown(state, type, call);
    case CallKind::kFree:
      if (!session_.emulates()) return;
      EnterFree(state, FreedBy(call));
      return session_.memory.allocations().OnFreeing(call);
    case CallKind::kPeerAccess:
      return session_.hardware.NotePeerAccess();
    case CallKind::kProfilerStop:
      if (session_.selector.manual()) session_.Pause(state.hold);
      return;
    default:
      return;
  }
}

void CallHandler::OnExit(CallType type, const CUpti_CallbackData& call) {
  Call& state = ThisCall();
  const bool succeeded = *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
  if (state.tally != nullptr) {
    if (succeeded) {
      const uint64_t number = state.tally->AddSampledLaunch();
      if (state.tally->Wants(number)) KeepArguments(state, type, call, {state.tally, number});
    }
  } else if (type.is_launch()) {
    if (state.wanted) ExitLaunch(state, call, succeeded);
  } else if (type.kind != CallKind::kGated) {
    ExitOther(state, type, call, succeeded);
    if (std::exchange(state.frees, false)) session_.memory.EndFree();
  }
  state.hold.ReleaseAll();
  if (state.last) EndAtLimit(state);
}

void CallHandler::NoteImage(Call& state, const CUpti_CallbackData& call) {
  if (session_.ended() || session_.contexts.expects_callees()) return;
  if (ImageHasCallees(Argument<const void*>(call.functionParams, 1))) {
    session_.contexts.ExpectCallees(state.hold);
  }
}

// Callees are named only if their module is loaded after sampling is enabled. So where the first
// launch would start sampling anyway, the call that loads its code does.
void CallHandler::BeginAheadOfCallees(Call& state, const CUpti_CallbackData& call) {
  if (!session_.contexts.expects_callees() || session_.ended() || session_.selector.paused() ||
      session_.selector.waits_for_launch()) {
    return;
  }
  Context* const context = session_.contexts.Get(call.context);
  if (context == nullptr || context->used) return;
  session_.Activate(state.hold, *context);
  context->used = true;
}

void CallHandler::Admit(Call& state, uint64_t matching_kernels) {
  Context& context = *state.context;
  const Selector::Admission admission =
      matching_kernels > 0 ? session_.selector.Admit(matching_kernels) : Selector::Admission::kNo;
  state.last = admission == Selector::Admission::kLast;
  if (admission != Selector::Admission::kNo) {
    session_.Activate(state.hold, context);
  } else if (session_.armed() && context.state == Context::State::kNew) {
    session_.contexts.Enable(state.hold, context);  // See WatchLaunchedModules.
  }
  if (!context.used.load(std::memory_order_relaxed)) context.used = true;
  state.wanted = admission != Selector::Admission::kNo && !session_.ended();
  state.passed_over = matching_kernels > 0 && !state.wanted;
}

void CallHandler::TellTracer(const Call& state, Kernel* kernel, bool programmatic) const {
  if (Tracer* tracer = session_.tracer.load(std::memory_order_relaxed)) {
    tracer->NoteLaunch({.correlation = state.correlation,
                        .programmatic = programmatic,
                        .passed_over = state.passed_over,
                        .kernel = kernel});
  }
}

void CallHandler::NoteStream(const Call& state, CUstream stream) {
  Context& context = *state.context;
  if (context.several_streams.load(std::memory_order_relaxed)) return;
  // This handle names another stream in each thread, and each thread has its own `state`.
  const void* const key =
      stream == CU_STREAM_PER_THREAD ? static_cast<const void*>(&state) : stream;
  const void* first = context.first_stream.load(std::memory_order_relaxed);
  if (first == nullptr && context.first_stream.compare_exchange_strong(first, key)) return;
  if (first == key) return;
  context.several_streams = true;
  session_.facts.NoteSeveralStreams(context.gpu);
}

// A first launch loads the function. That would be timed with the kernel, and would come too late
// for finding out whether its input is to be copied.
void CallHandler::Preload(const Launch& launch) const {
  const CudaApi& api = session_.api;
  const OwnCalls own(api);
  api.cuFuncLoad(FunctionOf(api, launch.function));
}

void CallHandler::EnterLaunch(Call& state, CallType type, const CUpti_CallbackData& call) {
  if (session_.ended()) return;
  Launch& launch = state.launch = DecodeLaunch(type, call.functionParams);
  if (launch.function == nullptr) return;
  state.handle = session_.kernels.Find(call.context, launch.function, call.symbolName);
  if (state.handle.name == nullptr) return;
  if (session_.captures.Includes(launch.stream)) return BeginAheadOfCallees(state, call);
  state.context = session_.contexts.Get(call.context);
  if (state.context == nullptr) return;
  Context& context = *state.context;
  Kernel* const kernel = state.handle.kernel;

  NoteStream(state, launch.stream);
  if (session_.hardware.overran()) {
    session_.hardware.HoldBackLaunch(state.hold, context, launch.stream);
    if (session_.ended()) return;
  }
  Admit(state, state.handle.name->matches ? 1 : 0);
  state.counted = false;
  // While sampling is stopped, loading a module could make CUPTI detach under our hands.
  const bool may_load = context.state != Context::State::kStopped;
  if (state.wanted && kernel == nullptr && (session_.times() || session_.counts()) && may_load) {
    Preload(launch);
  }
  if (state.wanted && session_.config.counts_only) {
    state.counted =
        session_.hardware.Begin(state.hold, context, *state.handle.name, kernel, launch.shape);
  } else if (state.wanted && session_.emulates() && (kernel != nullptr || may_load)) {
    state.pending =
        session_.emulated
            .BeforeLaunch(state.hold, context, state.handle.name->mangled, kernel, launch)
            .release();
  }
  // From here to the exit, nobody else changes the context's state.
  if (session_.hardware.overran()) session_.hardware.NoteLaunchInOverrun();
  TellTracer(state, kernel, launch.programmatic);
  if (!state.wanted) return context.timer.NoteUntimed(launch.stream);

  const Context::State now = context.state;
  state.sampled = now == Context::State::kSampling;
  state.cubin = recording::kUnknownCubin;
  state.awaits_cubin = kernel == nullptr && now != Context::State::kNew;
  if (state.awaits_cubin) session_.subscription.WatchLaunchedModules(true);

  state.ticket.reset();
  if (!MayTime(launch) || now == Context::State::kCounting) return;
  state.timing_probability =
      kernel != nullptr ? session_.kernels.ChooseToTime(*kernel, launch.shape) : 1;
  if (state.timing_probability != 0) BeginTiming(state);
}

// An event between two kernels would undo a programmatic overlap.
bool CallHandler::MayTime(const Launch& launch) const {
  return session_.times() && !launch.programmatic;
}

void CallHandler::BeginTiming(Call& state) const {
  const OwnCalls own(session_.api);
  state.ticket = state.context->timer.Begin(state.launch.stream);
}

void CallHandler::ExitLaunch(Call& state, const CUpti_CallbackData& call, bool succeeded) {
  Context& context = *state.context;
  const Launch& launch = state.launch;
  Kernel* kernel = succeeded ? state.handle.kernel : nullptr;
  std::unique_ptr<EmulatedCounts::Pending> pending = state.TakePending();
  const bool first = succeeded && kernel == nullptr;
  if (first) kernel = &session_.kernels.Get(context.gpu, state.cubin, *state.handle.name);
  if (state.ticket) {
    const OwnCalls own(session_.api);
    context.timer.End(
        *state.ticket,
        {.kernel = kernel, .shape = launch.shape, .probability = state.timing_probability});
  }
  if (!state.ticket) context.timer.NoteUntimed(launch.stream);
  if (state.awaits_cubin) {
    state.awaits_cubin = false;
    session_.subscription.WatchLaunchedModules(false);
    if (first) session_.kernels.Bind(call.context, launch.function, *kernel);
  }
  if (state.counted) session_.hardware.End(context, kernel, launch);
  if (kernel == nullptr) return;
  const uint64_t ordinal = kernel->direct_launches.fetch_add(1, std::memory_order_relaxed) + 1;
  const bool traced = session_.tracer.load(std::memory_order_relaxed) != nullptr;
  const KernelTable::Tallied tallied =
      session_.kernels.AddLaunch(*kernel, launch.shape, state.sampled, traced);
  if (!session_.emulates()) return;
  session_.emulated.AfterLaunch(std::move(pending), context, *kernel, launch, ordinal);
  if (tallied.tally != nullptr && tallied.tally->Wants(tallied.number)) {
    session_.emulated.KeepArguments(context, *kernel, launch, *tallied.tally, tallied.number);
  }
}

// For a routine launch, which has kept neither its kernel nor what its call says.
void CallHandler::KeepArguments(const Call& state, CallType type, const CUpti_CallbackData& call,
                                KernelTable::Tallied tallied) const {
  if (!session_.emulates()) return tallied.tally->WantFrom(UINT64_MAX);
  const Launch launch = DecodeLaunch(type, call.functionParams);
  if (const Kernel* kernel = session_.kernels.Find(call.context, launch.function, nullptr).kernel) {
    session_.emulated.KeepArguments(*state.context, *kernel, launch, *tallied.tally,
                                    tallied.number);
  }
}

void CallHandler::EnterGraphLaunch(Call& state, CallType type, const CUpti_CallbackData& call) {
  CUstream stream = ExplicitStream(type, Argument<CUstream>(call.functionParams, 1));
  state.context = session_.ended() || session_.captures.Includes(stream)
                      ? nullptr
                      : session_.contexts.Get(call.context);
  if (state.context != nullptr) {
    NoteStream(state, stream);
    state.context->timer.NoteUntimed(stream);
    // A kernel that runs in a graph before sampling is enabled may never be attributed.
    session_.Arm(state.hold);
    Admit(state, session_.graphs.MatchingKernels(Argument<CUgraphExec>(call.functionParams)));
    TellTracer(state, nullptr, false);
    if (state.wanted && !graphs_launched_.load(std::memory_order_relaxed)) graphs_launched_ = true;
  }
  session_.hardware.HoldBackGraph(state.hold);
  if (state.wanted && session_.emulates()) {
    GraphTable::WantedInput wanted =
        session_.graphs.InputToCopy(Argument<CUgraphExec>(call.functionParams), state.context->gpu);
    state.pending = session_.emulated
                        .BeforeGraphLaunch(state.hold, *state.context, stream,
                                           std::move(wanted.nodes), wanted.writes)
                        .release();
  }
  state.sampled = state.wanted && state.context->state == Context::State::kSampling;
}

void CallHandler::ExitGraphLaunch(Call& state, CallType type, const CUpti_CallbackData& call,
                                  bool succeeded) {
  std::unique_ptr<EmulatedCounts::Pending> pending = state.TakePending();
  if (!succeeded || !state.wanted) return;
  const void* arguments = call.functionParams;
  session_.graphs.AddLaunch(Argument<CUgraphExec>(arguments), state.sampled,
                            session_.tracer != nullptr);
  if (pending == nullptr) return;
  session_.emulated.AfterGraphLaunch(std::move(pending), *state.context,
                                     ExplicitStream(type, Argument<CUstream>(arguments, 1)));
}

void CallHandler::EnterFree(Call& state, AddressRange range) const {
  state.frees = true;
  session_.memory.BeginFree(range);
}

void CallHandler::ForgetHandles() const {
  session_.kernels.ForgetHandles();
  session_.emulated.ForgetHandles();
}

void CallHandler::EnterTeardown(Call& state, CallType type, const CUpti_CallbackData& call) {
  const void* arguments = call.functionParams;
  if (session_.emulates()) EnterFree(state, kAllAddresses);
  if (type.kind != CallKind::kModuleUnload) {
    session_.Settle(state.hold, [&](const Context& context) {
      return type.kind == CallKind::kContextDestroy
                 ? context.handle == Argument<CUcontext>(arguments)
                 : static_cast<CUdevice>(context.gpu) == Argument<CUdevice>(arguments);
    });
  }
  // Held through the call, so that no read of ours meets what it frees.
  if (!state.hold.TakeControl(After(std::chrono::seconds(2))) || session_.ended()) return;
  if (type.kind == CallKind::kModuleUnload) {
    // The next module may take the same addresses.
    for (Context* context : session_.contexts.All()) session_.contexts.Drain(*context);
  }
}

void CallHandler::ExitOther(Call& state, CallType type, const CUpti_CallbackData& call,
                            bool succeeded) {
  const void* arguments = call.functionParams;
  const auto stream = [&] { return ExplicitStream(type, Argument<CUstream>(arguments)); };
  switch (type.kind) {
    case CallKind::kGraphLaunch:
      return ExitGraphLaunch(state, type, call, succeeded);
    case CallKind::kAllocate:
    case CallKind::kFree:
    case CallKind::kPeerAccess:
      if (succeeded && session_.emulates()) session_.memory.allocations().OnCall(type, call);
      return;
    case CallKind::kModuleLoad:
      if (succeeded && state.loaded_module) {
        session_.cubins.NoteHandle(*state.loaded_module, *Argument<CUmodule*>(arguments));
      }
      return;
    case CallKind::kGraphInstantiate:
    case CallKind::kGraphEdit: {
      const Context* context =
          succeeded && !session_.ended() ? session_.contexts.Get(call.context) : nullptr;
      if (context == nullptr) return;
      if (type.kind == CallKind::kGraphEdit) return session_.graphs.OnEdited(call, *context);
      if (session_.config.counts_only && IsForDeviceLaunch(call))
        session_.hardware.NoteDeviceGraph();
      return session_.graphs.OnInstantiated(call, *context);
    }
    case CallKind::kBeginCapture:
      if (succeeded) session_.captures.Set(stream(), true);
      return;
    case CallKind::kEndCapture:
      // Some failures end the capture, and some do not.
      if (succeeded || !session_.captures.Includes(stream()))
        session_.captures.Set(stream(), false);
      return;
    case CallKind::kStreamDestroy:
      if (succeeded) session_.captures.Set(stream(), false);
      return;
    case CallKind::kModuleUnload:
    case CallKind::kContextDestroy:
    case CallKind::kPrimaryContextDrop:
      return ForgetHandles();
    case CallKind::kContextCreate: {
      if (std::exchange(state.loads_early, false)) session_.EndEarlyLoad();
      Context* context =
          succeeded && !session_.ended() ? session_.contexts.Get(state.created) : nullptr;
      if (context != nullptr) context->used = false;
      return;
    }
    case CallKind::kProfilerStart:
      if (session_.selector.manual()) session_.Resume(state.hold);
      return;
    default:
      return;
  }
}

void CallHandler::EndAtLimit(Call& state) {
  constexpr auto kPatience = std::chrono::seconds(5);
  session_.End(state.hold, kPatience);
  if (session_.Release(state.hold, std::chrono::milliseconds(100))) session_.subscription.Mute();
}

void CallHandler::OnContextCreated(CUcontext context) { ThisCall().created = context; }

void CallHandler::OnContextDestroyed(CUcontext context) {
  if (Context* known = session_.contexts.Find(context)) {
    // Once the process exits, CUPTI may be gone.
    session_.contexts.OnDestroyed(
        *known, Subscription::InsideCall() && ThisCall().hold.has_control() && !session_.ended());
  }
  session_.memory.OnContextDestroyed(context);
  CountingGuard::Get().OnContextDestroyed(context);
  ForgetHandles();
}

void CallHandler::OnModuleLoaded(Module module) {
  if (session_.ended()) return;
  session_.cubins.NoteLoaded(module);
  ThisCall().loaded_module = module.id;
  // The hardware may count a first launch, and it must be known beforehand whether that has lines.
  if (session_.config.counts_only) session_.cubins.NoteLines(module.cubin);
}

void CallHandler::OnModuleUnloading(Module module) {
  if (!session_.ended()) session_.cubins.NoteUnloading(module, graphs_launched_);
}

void CallHandler::OnModuleLaunched(Module module) {
  Call& state = ThisCall();
  // With dynamic parallelism a launch names several modules, of which the first is the kernel's.
  if (Subscription::InsideCall() && state.awaits_cubin && state.cubin == recording::kUnknownCubin) {
    state.cubin = session_.cubins.Keep(module);
    if (session_.emulates() && state.cubin != recording::kUnknownCubin) {
      session_.emulated.OnCubin({state.cubin, state.handle.name->mangled}, module.cubin);
    }
    // Now, since the kernel's record can be read before its launch returns.
    TellTracer(state, &session_.kernels.Get(state.context->gpu, state.cubin, *state.handle.name),
               state.launch.programmatic);
  }
}

void CallHandler::OnException() noexcept {
  Call& state = ThisCall();
  state.wanted = state.last = false;
  // A free that has begun is never ended, so no more device memory is read.
  state.frees = false;
  state.TakePending();
  if (Subscription::InsideCall()) state.hold.ReleaseAll();
}

}  // namespace warpline::sampling
