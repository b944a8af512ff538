#include "report/selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/numbers.h"

namespace warpline::report {
namespace {

std::optional<double> KnownRatio(std::optional<uint64_t> part, std::optional<uint64_t> whole) {
  if (!part || !whole) return std::nullopt;
  return Fraction(*part, *whole);
}

}  // namespace

std::optional<double> ActiveThreads(const Cost& cost) {
  if (!cost.counts || !cost.counts->predication_known) return std::nullopt;
  return Fraction(cost.counts->threads_predicated_on, cost.counts->instructions);
}

std::optional<double> Coalescing(const Cost& cost) {
  if (!cost.counts) return std::nullopt;
  const auto ratio = KnownRatio(cost.counts->global_sectors_ideal, cost.counts->global_sectors);
  // Threads that read one address need fewer sectors than the ideal allows them.
  return ratio ? std::optional(std::min(*ratio, 1.0)) : std::nullopt;
}

std::optional<double> BankConflicts(const Cost& cost) {
  if (!cost.counts) return std::nullopt;
  return KnownRatio(cost.counts->shared_wavefronts, cost.counts->shared_wavefronts_ideal);
}

std::optional<double> SpeedupOf(const Finding& finding) {
  return finding.has_estimate ? std::optional(finding.estimated_speedup) : std::nullopt;
}

std::optional<double> TotalSpeedupOf(const Finding& finding) {
  return finding.has_estimate ? std::optional(finding.estimated_total_speedup) : std::nullopt;
}

double ShareMargin(double share, uint64_t samples) {
  constexpr double kZ = 1.96;
  const double n = samples;
  const double centre = (n * share + kZ * kZ / 2) / (n + kZ * kZ);
  const double half = kZ * std::sqrt(n * share * (1 - share) + kZ * kZ / 4) / (n + kZ * kZ);
  return std::abs(centre - share) + half;
}

std::vector<uint32_t> LinesByCausedTime(const Kernel& kernel) {
  std::vector<uint32_t> order(kernel.lines.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
    return kernel.lines[a].cost.caused_ns > kernel.lines[b].cost.caused_ns;
  });
  return order;
}

std::vector<uint32_t> TopLines(const Kernel& kernel, size_t top) {
  std::vector<uint32_t> lines = LinesByCausedTime(kernel);
  lines.resize(Top(lines, top).size());
  std::sort(lines.begin(), lines.end());
  return lines;
}

bool IsKnownTime(const Kernel& kernel, double ns) {
  if (IsEstimated(kernel) && kernel.cost.time_ns == 0) return false;
  return ns > 0 || kernel.cost.samples > 0;
}

bool IsEstimated(const Kernel& kernel) { return kernel.time_source == TimeSource::kEstimate; }

bool IsEstimated(const Results& results) {
  double estimated = 0;
  for (const Kernel& kernel : results.kernels) {
    if (IsEstimated(kernel)) estimated += kernel.cost.time_ns;
  }
  return Fraction(estimated, results.time_ns) >= 0.01;
}

bool HasLines(const Kernel& kernel) {
  return std::any_of(kernel.lines.begin(), kernel.lines.end(),
                     [](const Line& line) { return line.location.has_value(); });
}

bool HasOnlyCounts(const Kernel& kernel) {
  return kernel.cost.samples == 0 && kernel.counted_shape && !kernel.instructions.empty();
}

bool HasCountsToShow(const Line& line) {
  return !line.cost.counts || line.cost.counts->instructions > 0;
}

std::optional<uint64_t> InstructionsOf(const Cost& cost) {
  return cost.counts ? std::optional(cost.counts->instructions) : std::nullopt;
}

std::optional<uint64_t> GlobalSectorsOf(const Cost& cost) {
  return cost.counts ? cost.counts->global_sectors : std::nullopt;
}

std::optional<Imbalance> ImbalanceOf(const Results& results, std::span<const uint64_t> times) {
  if (times.size() != results.processes.size()) return std::nullopt;
  Imbalance found;
  double total = 0;
  for (size_t i = 0; i < times.size(); ++i) {
    if (!results.processes[i].rank && results.processes[i].kernel_ns == 0) continue;
    if (found.processes++ == 0) found.least = found.most = i;
    if (times[i] < times[found.least]) found.least = i;
    if (times[i] > times[found.most]) found.most = i;
    total += times[i];
  }
  if (found.processes < 2 || total == 0) return std::nullopt;
  found.mean_ns = total / found.processes;
  return found;
}

}  // namespace warpline::report
