#include "attribution/gather/why_missing.h"

#include <algorithm>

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
                                                const KernelFacts& facts, Symbols& symbols) {
  using model::WhyNoLines;
  const auto has_samples = [](const model::Line& line) {
    return line.location && line.cost.samples > 0;
  };
  if (std::ranges::any_of(kernel.lines, has_samples)) return std::nullopt;
  const recording::CubinId id = kernel.functions.front().cubin;
  const symbolize::Cubin* cubin = symbols.Open(id);
  if (kernel.cost.samples > 0) {
    return symbols.errors().contains(id) ? WhyNoLines::kDamagedCubin : WhyNoLines::kNoLineTable;
  }
  if (facts.unnamed_share > 0) return WhyNoLines::kUnnamedCallees;
  for (const auto& [place, run] : facts.runs) {
    if (CouldNotBeSampled(run)) return WhyNoLines::kSamplingFailed;
  }
  return cubin != nullptr && !cubin->has_lines() ? WhyNoLines::kTooShortAndNoLineTable
                                                 : WhyNoLines::kTooShort;
}

}  // namespace warpline::attribution
