#include "sampling/modes.h"

#include <type_traits>

#include "sampling/sources/callers/callers.h"
#include "sampling/sources/counters/performance_counters.h"
#include "sampling/sources/emulation/emulated_counts.h"
#include "sampling/sources/hardware_counts.h"
#include "sampling/sources/texts/source_texts.h"
#include "sampling/sources/times/launch_times.h"
#include "sampling/sources/trace/trace.h"

namespace warpline::sampling {
namespace {

// Takes the place of the source of counts where the user has switched counting off, and says so.
class NoCounts final : public Source {
 public:
  static constexpr uint32_t kKind = 0;
  static constexpr uint32_t kConflicts = kEmulatedCounts | kHardwareCounts;

  explicit NoCounts(const SourceEnvironment& /*environment*/) {}

  void Publish(Publication& publication) override {
    for (const Kernel* kernel : publication.launched_kernels) {
      publication.recording.uncounted[kernel->key] = recording::Uncounted::kSwitchedOff;
    }
  }
};

}  // namespace

recording::Collect ChooseMode(const Config& config, bool counters_forbidden) {
  if (config.reads_counters) return recording::Collect::kCounters;
  if (config.counts_only) return recording::Collect::kCounts;
  if (config.options.collect == Collect::kSamples) return recording::Collect::kSamples;
  // Without samples, events cannot time short kernels or a graph's nodes. The trace can, and needs
  // no permission.
  return config.options.collect == Collect::kTimeline || counters_forbidden
             ? recording::Collect::kTimeline
             : recording::Collect::kLines;
}

template <typename OneSource>
Source* Mode::Make(const SourceEnvironment& environment) {
  if constexpr (std::is_same_v<OneSource, PcSamples>) {
    return &samples_;
  } else if constexpr (std::is_constructible_v<OneSource, const SourceEnvironment&, PcSamples&>) {
    return others_.emplace_back(std::make_unique<OneSource>(environment, samples_)).get();
  } else {
    return others_.emplace_back(std::make_unique<OneSource>(environment)).get();
  }
}

template <typename... Sources>
void Mode::Use(const SourceEnvironment& environment) {
  constexpr uint32_t kKinds = (Sources::kKind | ...);
  static_assert((kKinds & (Sources::kConflicts | ...)) == 0, "These sources cannot run together.");
  kinds_ = kKinds;
  sources_ = {Make<Sources>(environment)...};
}

// PcSamples waits for the GPU when it stops, so a source that reads the GPU's last results comes
// after it. HardwareCounts comes before it, since sampling cannot stop while a launch is counted.
// SourceTexts comes first, so that its wait after a launch follows the timing of that launch.
Mode::Mode(const SourceEnvironment& environment, bool counters_forbidden)
    : samples_(environment, counters_forbidden) {
  const bool counts = environment.config.options.count != Count::kNone;
  switch (ChooseMode(environment.config, counters_forbidden)) {
    case recording::Collect::kSamples:
      Use<SourceTexts, PcSamples, Callers>(environment);
      break;
    case recording::Collect::kLines:
      if (!environment.config.traces_kernels) {
        counts ? Use<SourceTexts, PcSamples, EmulatedCounts, Callers, LaunchTimes>(environment)
               : Use<SourceTexts, PcSamples, NoCounts, Callers, LaunchTimes>(environment);
        break;
      }
      [[fallthrough]];
    case recording::Collect::kTimeline:
      counts ? Use<SourceTexts, PcSamples, EmulatedCounts, Callers, Trace>(environment)
             : Use<SourceTexts, PcSamples, NoCounts, Callers, Trace>(environment);
      break;
    case recording::Collect::kCounts:
      Use<HardwareCounts, PcSamples>(environment);
      break;
    case recording::Collect::kCounters:
      Use<PerformanceCounters>(environment);
      break;
  }
}

}  // namespace warpline::sampling
