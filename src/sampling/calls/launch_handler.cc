#include "sampling/calls/launch_handler.h"

#include <optional>
#include <utility>

#include "cuda/device.h"

namespace warpline::sampling {

bool LaunchHandler::EnterIfRoutine(CallState& call) {
  DirectLaunch& launch = call.launch;
  cuda::DecodeLaunch(call.type, call.data->functionParams, launch.details);
  if (!session_.IsSteady()) return false;
  launch.kernel = registry_.kernels.FindRecent(call.data->context, launch.details.function);
  if (launch.kernel == nullptr || !launch.kernel->familiar()) return false;
  Tally* const tally = launch.kernel->RecentTally(launch.details.shape);
  Context* const context = launch.context = registry_.contexts.Get(call.data->context);
  if (tally == nullptr || context == nullptr || context->sampling() != Sampling::kRunning ||
      !context->may_have_work.load(std::memory_order_relaxed)) {
    return false;
  }
  for (Source* source : session_.sources()) {
    if (source->WantsLaunch(launch, *tally)) return false;
  }
  registry_.contexts.NoteStream(*context, launch.details.stream);
  call.routine_tally = tally;
  if (session_.traces()) {
    call.correlation = call.data->correlationId;
    launch.passed_over = false;
    launch.site = nullptr;
    for (Source* source : session_.sources()) source->BeforeRoutineLaunch(call);
  }
  return true;
}

void LaunchHandler::NoteWhetherSampled(CallState& call, const Submission& submission) {
  call.sampled = submission.wanted && submission.context->sampling() == Sampling::kRunning;
}

void LaunchHandler::Enter(CallState& call) {
  DirectLaunch& launch = call.launch;
  const cuda::Launch& details = launch.details;
  launch.wanted = launch.function_loaded = launch.captured = false;
  launch.site = nullptr;
  if (!session_.IsLive() || details.function == nullptr) return;
  CUcontext context = call.data->context;
  const KernelTable::Handle handle =
      registry_.kernels.Find(context, details.function, call.data->symbolName);
  if (handle.name == nullptr) return;
  launch.name = handle.name;
  if (registry_.captures.Includes(details.stream)) {
    launch.captured = true;
    registry_.kernels.NoteCapture(*handle.name,
                                  cuda::GreenContextSms(session_.api(), details.stream));
    return session_.BeforeLoadingCode(call.locks, context);
  }
  launch.context = registry_.contexts.Get(context);
  if (launch.context == nullptr) return;
  launch.kernel = handle.kernel;

  registry_.contexts.NoteStream(*launch.context, details.stream);
  call.ends_collection = session_.Admit(call.locks, launch, handle.name->matches ? 1 : 0);
  for (Source* source : session_.sources()) {
    if (session_.phase() == Phase::kAbandoned) return;
    source->BeforeLaunch(call);
  }
  // From here until the call returns, no other thread can start or stop sampling.
  NoteWhetherSampled(call, launch);
  call.has_cubin = false;
  call.awaits_cubin = launch.wanted && launch.kernel == nullptr &&
                      launch.context->sampling() != Sampling::kDisabled && pacer_.MayBegin();
  if (!call.awaits_cubin) return;
  call.awaits_cubin_since_ns = NowNs();
  session_.subscription().WatchLaunchedModules(true);
}

void LaunchHandler::OnModuleLaunched(CallState& call, cuda::Module module) {
  // With dynamic parallelism a launch names several modules, of which the first is the kernel's.
  if (call.has_cubin) return;
  const Recorder::SetupStart setup = Recorder::BeginSetup();
  const recording::CubinId cubin = registry_.cubins.Keep(module);
  DirectLaunch& launch = call.launch;
  launch.kernel = &registry_.kernels.Get(launch.context->gpu, cubin, *launch.name);
  call.has_cubin = cubin != recording::kUnknownCubin;
  if (call.has_cubin) {
    for (Source* source : session_.sources()) source->OnCubin(call, module.cubin);
  }
  session_.recorder().AddSetupTime(setup, "reading a kernel's code");
}

void LaunchHandler::NoteEarlyLaunch(const DirectLaunch& launch) {
  // A kernel may go to the streams of several contexts, so one look is not enough.
  constexpr uint64_t kLaunchesToLookAt = 9;
  Kernel& kernel = *launch.kernel;
  const recording::Shape& shape = launch.details.shape;
  if (launch.tallied.tally == nullptr || launch.tallied.number >= kLaunchesToLookAt) return;
  if (launch.tallied.number == 0) {
    const LaunchLedger::Row row{kernel.gpu, kernel.key, shape};
    launch.tallied.tally->AlsoCountIn(session_.recorder().AddLastingCounter({&row, 1}));
  }
  registry_.kernels.NoteAvailableSms(kernel, shape,
                                     cuda::GreenContextSms(session_.api(), launch.details.stream));
}

void LaunchHandler::Exit(CallState& call) {
  DirectLaunch& launch = call.launch;
  if (launch.captured && call.succeeded && session_.IsLive()) {
    for (Source* source : session_.sources()) source->AfterCapturedLaunch(call);
  }
  if (!launch.wanted) return;
  if (!call.succeeded) {
    launch.kernel = nullptr;
  } else {
    if (launch.kernel == nullptr) {
      launch.kernel =
          &registry_.kernels.Get(launch.context->gpu, recording::kUnknownCubin, *launch.name);
    }
    launch.ordinal = launch.kernel->direct_launches.fetch_add(1, std::memory_order_relaxed) + 1;
    launch.tallied = registry_.kernels.AddLaunch(*launch.kernel, launch.details.shape, call.sampled,
                                                 launch.traced);
    NoteEarlyLaunch(launch);
  }
  const std::span<Source* const> sources = session_.sources();
  for (auto source = sources.rbegin(); source != sources.rend(); ++source)
    (*source)->AfterLaunch(call);

  if (!std::exchange(call.awaits_cubin, false)) return;
  session_.subscription().WatchLaunchedModules(false);
  if (session_.config().on_demand) pacer_.NoteEnd(call.awaits_cubin_since_ns);
  if (call.succeeded)
    registry_.kernels.Bind(call.data->context, launch.details.function, *launch.kernel);
}

void LaunchHandler::AdmitGraph(CallState& call) {
  GraphLaunch& launch = call.graph_launch;
  launch.graph = call.Argument<CUgraphExec>();
  launch.stream = cuda::ExplicitStream(call.type, call.Argument<CUstream>(1));
  if (!session_.IsLive() || registry_.captures.Includes(launch.stream)) return;
  launch.context = registry_.contexts.Get(call.data->context);
  if (launch.context == nullptr) return;
  registry_.contexts.NoteStream(*launch.context, launch.stream);
  // A kernel that runs in a graph before sampling is enabled may never be attributed.
  session_.Prepare(call.locks);
  call.ends_collection =
      session_.Admit(call.locks, launch, registry_.graphs.MatchingKernels(launch.graph));
  if (launch.wanted && !graphs_were_launched()) graphs_were_launched_ = true;
}

void LaunchHandler::ExitGraph(const CallState& call) {
  const GraphLaunch& launch = call.graph_launch;
  if (call.succeeded && launch.wanted)
    registry_.graphs.AddLaunch(launch.graph, call.sampled, launch.traced, call.caller.ranges);
}

}  // namespace warpline::sampling
