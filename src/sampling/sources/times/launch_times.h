#ifndef WARPLINE_SAMPLING_SOURCES_TIMES_LAUNCH_TIMES_H_
#define WARPLINE_SAMPLING_SOURCES_TIMES_LAUNCH_TIMES_H_

#include <cstdint>

#include "sampling/source.h"
#include "sampling/sources/times/launch_timer.h"

namespace warpline::sampling {

// Times some direct launches with a pair of events. It must be the last source of its mode, so that
// no other source's work falls between the events.
class LaunchTimes final : public Source {
 public:
  static constexpr uint32_t kKind = kLaunchTimes;
  // The trace would show the events as the program's, and counting slows the kernels.
  static constexpr uint32_t kConflicts = kTrace | kHardwareCounts;

  explicit LaunchTimes(const SourceEnvironment& environment);

  void ReleaseContext(const Exclusive& exclusive, Context& context, Deadline deadline) override;
  void Drain(const Control& control) override;
  bool WantsLaunch(const DirectLaunch& launch, const Tally& tally) override;
  void BeforeLaunch(ProgramCall& call) override;
  void AfterLaunch(ProgramCall& call) override;
  void BeforeCall(ProgramCall& call) override;

 private:
  struct Timer : LaunchTimer {
    Timer(const cuda::Api& api, const Context& /*context*/) : LaunchTimer(api) {}
  };

  const cuda::Api& api_;
  Registry& registry_;
  const ContextSlot<Timer> timers_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TIMES_LAUNCH_TIMES_H_
