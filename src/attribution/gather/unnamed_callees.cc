#include "attribution/gather/unnamed_callees.h"

#include <algorithm>

#include "attribution/gather/counted_launch.h"

namespace warpline::attribution {
namespace {

// With more than this share of its samples missing, they no longer tell how busy a kernel was.
constexpr double kMostMissing = 0.1;
// Missing samples make the share of a kernel's own body too high. Past the first error the user is
// warned, and past the second the kernel's samples are withheld.
constexpr double kSilentError = 0.03;
constexpr double kWorstError = 0.5;

bool CallsOtherSections(const recording::FunctionKey& key, const KernelFacts& facts,
                        Symbols& symbols) {
  if (facts.counted != nullptr) {
    if (facts.counted->functions.size() > 1) return true;
    if (!HasUnknownPaths(*facts.counted)) return false;
  }
  const symbolize::Function* function = symbols.Find(key).function;
  return function != nullptr && !function->callees.empty();
}

// How many more samples the kernel's time could have yielded. Empty unless that time was measured.
std::optional<double> SpareSamples(const KernelFacts& facts) {
  double spare = 0;
  for (const auto& [place, run] : facts.runs) {
    const RunTime time = TimeOf(run);
    if (!time.mostly_measured()) return std::nullopt;
    spare += std::max(0.0, time.grid_cycles - run.sm_cycles) / run.CyclesPerSample();
  }
  return spare;
}

}  // namespace

void AllowForUnnamedCallees(double foreign_samples, Symbols& symbols, KernelsByKey& kernels) {
  if (foreign_samples == 0) return;
  for (auto& [key, facts] : kernels) {
    if (!CallsOtherSections(key, facts, symbols)) continue;
    const double own = CountSamples(facts.samples);
    const double named = CountSamples(facts.AllSamples());
    const std::optional<double> spare = SpareSamples(facts);
    const double missing = std::min(foreign_samples, spare.value_or(foreign_samples));
    if (missing < 1) continue;
    const double share = missing / (named + missing);
    const double error = named > 0 ? share * own / named : 1;
    if (error > kSilentError || (!spare && share > kMostMissing)) facts.unnamed_share = share;
    const bool withheld = error > kWorstError && facts.callee_samples.empty();
    if (withheld) facts.samples.clear();
    for (auto& [place, run] : facts.runs) {
      if (share > kMostMissing) run.samples_complete = false;
      if (!spare && !withheld) run.inferred_cycles_error += run.sm_cycles * missing / named / 2;
      if (withheld) run.samples = run.sm_cycles = 0;
    }
  }
}

void AllowForUnnamedGraphNodes(const SamplingOutcome& sampling, KernelsByKey& kernels) {
  constexpr uint64_t kFewSamples = 20;
  constexpr double kSmallShare = 0.02;
  if (sampling.foreign_samples() <= kFewSamples || sampling.foreign_share() <= kSmallShare) return;
  const auto only_untraced_nodes = [](const ShapeLaunches& shape) {
    return shape.launches.in_graphs == shape.launches.count && shape.launches.traced.count == 0;
  };
  for (auto& [key, facts] : kernels) {
    for (auto& [place, run] : facts.runs) {
      if (run.samples > 0 || !run.samples_complete ||
          !std::ranges::all_of(run.shapes, only_untraced_nodes)) {
        continue;
      }
      run.samples_complete = false;
      facts.may_be_unnamed = true;
    }
  }
}

}  // namespace warpline::attribution
