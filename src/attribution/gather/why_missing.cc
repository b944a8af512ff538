#include "attribution/gather/why_missing.h"

#include <algorithm>

#include "attribution/callers/frame_roles.h"
#include "attribution/model/uncounted_reasons.h"

namespace warpline::attribution {
namespace {

// Whether the run would have no samples however long it had been.
bool CouldNotBeSampled(const Run& run) {
  const auto unsampled = [](const ShapeLaunches& shape) {
    return shape.launches.count > 0 && shape.launches.unsampled >= shape.launches.count;
  };
  return !run.samples_complete ||
         (!run.shapes.empty() && std::ranges::all_of(run.shapes, unsampled));
}

// The samples that even a single SM would have yielded in the kernel's measured time.
double LeastExpectedSamples(const model::Kernel& kernel, const KernelFacts& facts) {
  constexpr double kIdleNsOfALaunch = 2000;
  if (kernel.time_source == TimeSource::kEstimate || facts.runs.empty()) return 0;
  const Run& run = facts.runs.begin()->second;
  const double busy_ns = static_cast<double>(kernel.time_ns.value_or(0)) -
                         kIdleNsOfALaunch * static_cast<double>(kernel.launches.value_or(0));
  return busy_ns * 1e-9 * ClockHz(*run.gpu) / run.CyclesPerSample();
}

}  // namespace

std::optional<UncountedReason> FindWhyUncounted(const model::Kernel& kernel,
                                                const KernelFacts& facts, bool mode_has_counts) {
  if (kernel.counted) return std::nullopt;
  if (facts.counted != nullptr) return UncountedReason::kGpuLacksBasicMetrics;
  if (facts.uncounted) return model::UncountedReasonOf(*facts.uncounted);
  if (!mode_has_counts) return UncountedReason::kModeCollectsNoCounts;
  if (!kernel.launches) return UncountedReason::kArgumentsUnseen;
  return UncountedReason::kRecordingEndedFirst;
}

std::optional<model::WhyNoLines> FindWhyNoLines(const model::Kernel& kernel,
                                                const KernelFacts& facts,
                                                const SamplingOutcome& sampling, Symbols& symbols) {
  using model::WhyNoLines;
  const auto has_samples = [](const model::Line& line) {
    return line.location && line.cost.samples > 0;
  };
  if (std::ranges::any_of(kernel.lines, has_samples)) return std::nullopt;
  const recording::CubinId id = kernel.functions.front().cubin;
  const symbolize::Cubin* cubin = symbols.Open(id);
  const bool of_library = IsPrecompiledKernel(kernel.name) ||
                          (!kernel.callers.empty() && !kernel.callers[0].operator_name.empty());
  if (kernel.cost.samples > 0) {
    if (symbols.errors().contains(id)) return WhyNoLines::kDamagedCubin;
    return of_library ? WhyNoLines::kLibraryKernel : WhyNoLines::kNoLineTable;
  }
  if (facts.unnamed_share > 0) return WhyNoLines::kUnnamedCallees;
  if (facts.may_be_unnamed) return WhyNoLines::kSamplesUnattributed;
  for (const auto& [place, run] : facts.runs) {
    if (CouldNotBeSampled(run)) return WhyNoLines::kSamplingFailed;
  }
  constexpr double kSurelySampled = 20;
  if (std::min(LeastExpectedSamples(kernel, facts),
               static_cast<double>(sampling.foreign_samples())) > kSurelySampled) {
    return WhyNoLines::kSamplesUnattributed;
  }
  return cubin != nullptr && !cubin->has_lines() && !of_library
             ? WhyNoLines::kTooShortAndNoLineTable
             : WhyNoLines::kTooShort;
}

std::optional<uint32_t> FindBetterPeriod(const model::Kernel& kernel, const KernelFacts& facts,
                                         const SamplingOutcome& sampling) {
  uint32_t period = 0;
  for (const auto& [place, run] : facts.runs) period = std::max(period, run.gpu->period);
  return sampling.BetterPeriod(period, static_cast<double>(EffectiveSamples(kernel)));
}

}  // namespace warpline::attribution
