#include "sampling/sources/times/launch_times.h"

#include <optional>
#include <utility>

#include "cuda/own_calls.h"

namespace warpline::sampling {
namespace {

// What this thread has decided about the launch that it is making.
struct Timing {
  // Set if WantsLaunch has chosen to time it, to the probability of that choice.
  std::optional<double> choice;
  double probability = 0;
  std::optional<LaunchTimer::Ticket> ticket;
};
constinit thread_local Timing timing;

// An event between two kernels would undo their programmatic overlap.
bool MayTime(const DirectLaunch& launch) { return !launch.details.programmatic; }

}  // namespace

LaunchTimes::LaunchTimes(const SourceEnvironment& environment)
    : api_(environment.api),
      registry_(environment.registry),
      timers_(registry_.contexts.AddSlot<Timer>()) {}

bool LaunchTimes::WantsLaunch(const DirectLaunch& launch, const Tally& tally) {
  const double probability = MayTime(launch) ? tally.ChooseToTime() : 0;
  if (probability == 0) {
    timers_.Of(*launch.context).NoteUntimed(launch.details.stream);
    return false;
  }
  timing.choice = probability;
  return true;
}

void LaunchTimes::BeforeLaunch(ProgramCall& call) {
  DirectLaunch& launch = call.launch;
  const std::optional<double> choice = std::exchange(timing.choice, std::nullopt);
  timing.probability = 0;
  timing.ticket.reset();
  if (launch.wanted) LoadAheadOfLaunch(api_, launch);
  if (launch.wanted && MayTime(launch) && !launch.context->gone()) {
    const bool surely =
        launch.kernel == nullptr || (launch.site != nullptr && launch.site->WantsTime());
    timing.probability = surely ? 1
                         : choice
                             ? *choice
                             : registry_.kernels.ChooseToTime(*launch.kernel, launch.details.shape);
  }
  LaunchTimer& timer = timers_.Of(*launch.context);
  if (timing.probability != 0) {
    const cuda::OwnCalls own(api_);
    timing.ticket = timer.Begin(launch.details.stream);
  }
  if (!timing.ticket) timer.NoteUntimed(launch.details.stream);
}

void LaunchTimes::AfterLaunch(ProgramCall& call) {
  if (!timing.ticket) return;
  const DirectLaunch& launch = call.launch;
  const cuda::OwnCalls own(api_);
  timers_.Of(*launch.context)
      .End(*timing.ticket, {.kernel = launch.kernel,
                            .shape = launch.details.shape,
                            .probability = timing.probability,
                            .site = launch.site});
}

void LaunchTimes::BeforeCall(ProgramCall& call) {
  if (const GraphLaunch& launch = call.graph_launch; launch.context != nullptr) {
    timers_.Of(*launch.context).NoteUntimed(launch.stream);
  }
}

void LaunchTimes::Drain(const Control& control) {
  for (const Context* context : registry_.contexts.All()) {
    const cuda::OwnCalls own(api_, context->handle);
    timers_.Of(*context).Harvest(control, registry_.kernels);
  }
}

void LaunchTimes::ReleaseContext(const Exclusive& exclusive, Context& context,
                                 Deadline /*deadline*/) {
  const cuda::OwnCalls own(api_, context.handle);
  timers_.Of(context).Release(exclusive);
}

}  // namespace warpline::sampling
