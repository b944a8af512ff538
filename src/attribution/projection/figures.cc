#include "warpline/figures.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "attribution/model/analysis.h"
#include "attribution/model/metrics.h"
#include "attribution/model/stall_reasons.h"

namespace warpline {
namespace {

double RatioOrZero(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::optional<uint64_t> ReadCount(const Cost& cost, model::Metric metric) {
  if (!cost.counts) return std::nullopt;
  const Counts& counts = *cost.counts;
  const model::CountsField& field = model::kMetrics[metric].field;
  if (field.optional != nullptr) return counts.*field.optional;
  if (metric == model::kThreadsPredicatedOn && !counts.predication_known) return std::nullopt;
  return counts.*field.required;
}

std::optional<double> RatioOfCounts(const Cost& cost, model::Metric part, model::Metric whole) {
  const std::optional<uint64_t> numerator = ReadCount(cost, part);
  const std::optional<uint64_t> denominator = ReadCount(cost, whole);
  if (!numerator || !denominator) return std::nullopt;
  return RatioOrZero(*numerator, *denominator);
}

void Deduct(uint64_t& whole, uint64_t part) { whole -= std::min(whole, part); }

void Deduct(Counts& whole, const Counts& part) {
  for (const model::MetricRow& metric : model::kMetrics) {
    if (metric.field.required != nullptr) {
      Deduct(whole.*metric.field.required, part.*metric.field.required);
    } else if (std::optional<uint64_t>& count = whole.*metric.field.optional; count) {
      Deduct(*count, (part.*metric.field.optional).value_or(0));
    }
  }
}

void Deduct(Cost& whole, const Cost& part) {
  Deduct(whole.time_ns, part.time_ns);
  Deduct(whole.caused_ns, part.caused_ns);
  Deduct(whole.samples, part.samples);
  for (const Stall& taken : part.stalls) {
    for (Stall& stall : whole.stalls) {
      if (stall.reason != taken.reason) continue;
      Deduct(stall.samples, taken.samples);
      Deduct(stall.not_issued, taken.not_issued);
    }
  }
  std::erase_if(whole.stalls, [](const Stall& stall) { return stall.samples == 0; });
  if (whole.counts && part.counts) Deduct(*whole.counts, *part.counts);
}

}  // namespace

const std::vector<MetricDescription>& KnownMetrics() {
  // It is never destroyed, so that a report can still be written while the process exits.
  static const auto* const kAll = [] {
    auto* all = new std::vector<MetricDescription>;
    for (const model::MetricRow& row : model::kMetrics) all->push_back({row.name, row.has_column});
    return all;
  }();
  return *kAll;
}

std::optional<uint64_t> CountOf(const Cost& cost, std::string_view metric) {
  for (model::Metric row = 0; row < model::kMetricCount; ++row) {
    if (model::kMetrics[row].name == metric) return ReadCount(cost, row);
  }
  return std::nullopt;
}

std::optional<double> ActiveThreads(const Cost& cost) {
  return RatioOfCounts(cost, model::kThreadsPredicatedOn, model::kInstructions);
}

std::optional<double> Coalescing(const Cost& cost) {
  const std::optional<double> ratio =
      RatioOfCounts(cost, model::kGlobalSectorsIdeal, model::kGlobalSectors);
  // Threads that read one address need fewer sectors than the ideal allows them.
  return ratio ? std::optional(std::min(*ratio, 1.0)) : std::nullopt;
}

std::optional<double> BankConflicts(const Cost& cost) {
  return RatioOfCounts(cost, model::kSharedWavefronts, model::kSharedWavefrontsIdeal);
}

const std::vector<StallDescription>& KnownStalls() {
  static const auto* const kAll = [] {
    auto* all = new std::vector<StallDescription>;
    for (const model::StallRow& row : model::kStalls) {
      all->push_back({row.reason, row.words, row.family, row.meaning});
    }
    return all;
  }();
  return *kAll;
}

uint64_t StallSamples(const Cost& cost, std::string_view reason) {
  const auto found = std::ranges::find(cost.stalls, reason, &Stall::reason);
  return found == cost.stalls.end() ? 0 : found->samples;
}

std::vector<uint64_t> StallTimesNs(const Cost& cost) {
  std::vector<uint64_t> times_ns;
  uint64_t samples_so_far = 0;
  uint64_t ns_so_far = 0;
  for (const Stall& stall : cost.stalls) {
    // Rounding the running sum keeps the total exact.
    samples_so_far += stall.samples;
    const uint64_t ns = model::Scale(cost.time_ns, samples_so_far,
                                     std::max({cost.samples, samples_so_far, uint64_t{1}}));
    times_ns.push_back(ns - ns_so_far);
    ns_so_far = ns;
  }
  return times_ns;
}

double ShareOfKernel(const Kernel& kernel, uint64_t ns) {
  return RatioOrZero(ns, kernel.cost.time_ns);
}

std::optional<double> TimePerLaunchNs(const Kernel& kernel) {
  const uint64_t launches = kernel.launches.value_or(0);
  if (launches == 0 || kernel.cost.time_ns == 0) return std::nullopt;
  return RatioOrZero(kernel.cost.time_ns, launches);
}

double ShareOfAllKernels(const Results& results, uint64_t ns) {
  return RatioOrZero(ns, results.time_ns + results.filtered_out_ns);
}

double SamplesBehind(const Kernel& kernel, uint64_t ns) {
  return ShareOfKernel(kernel, ns) * static_cast<double>(EffectiveSamples(kernel));
}

uint64_t EffectiveSamples(const Kernel& kernel) {
  return model::EffectiveSamples(kernel.cost.samples, kernel.effective_sample_fraction);
}

double ShareMargin(double share, uint64_t samples) {
  constexpr double kZ = 1.96;
  const auto n = static_cast<double>(samples);
  const double centre = (n * share + kZ * kZ / 2) / (n + kZ * kZ);
  const double half = kZ * std::sqrt(n * share * (1 - share) + kZ * kZ / 4) / (n + kZ * kZ);
  return std::abs(centre - share) + half;
}

bool IsKnownTime(const Kernel& kernel, uint64_t ns) {
  if (IsEstimated(kernel) && kernel.cost.time_ns == 0) return false;
  return ns > 0 || kernel.cost.samples > 0;
}

bool IsEstimated(const Kernel& kernel) { return kernel.time_source == TimeSource::kEstimate; }

bool IsEstimated(const Results& results) {
  uint64_t estimated_ns = 0;
  for (const Kernel& kernel : results.kernels) {
    if (IsEstimated(kernel)) estimated_ns += kernel.cost.time_ns;
  }
  return RatioOrZero(estimated_ns, results.time_ns) >= 0.01;
}

std::optional<double> SpeedupOf(const Finding& finding) {
  return finding.has_estimate ? std::optional(finding.estimated_speedup) : std::nullopt;
}

std::optional<double> TotalSpeedupOf(const Finding& finding) {
  return finding.has_estimate ? std::optional(finding.estimated_total_speedup) : std::nullopt;
}

std::vector<uint32_t> LinesByCausedTime(const Kernel& kernel) {
  std::vector<uint32_t> order(kernel.lines.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
    return kernel.lines[a].cost.caused_ns > kernel.lines[b].cost.caused_ns;
  });
  return order;
}

SelfCosts SelfCostsOf(const Kernel& kernel) {
  SelfCosts costs{.elsewhere = kernel.cost};
  costs.by_call_site.reserve(kernel.call_sites.size());
  for (const CallSite& site : kernel.call_sites) {
    costs.by_call_site.push_back(site.cost);
    Deduct(site.parent ? costs.by_call_site[*site.parent] : costs.elsewhere, site.cost);
  }
  return costs;
}

std::optional<Imbalance> ImbalanceOf(const Results& results,
                                     const std::vector<uint64_t>& times_ns) {
  if (times_ns.size() != results.processes.size()) return std::nullopt;
  Imbalance found;
  double total_ns = 0;
  for (size_t i = 0; i < times_ns.size(); ++i) {
    if (!results.processes[i].rank && results.processes[i].kernel_ns == 0) continue;
    if (found.processes++ == 0) found.least = found.most = i;
    if (times_ns[i] < times_ns[found.least]) found.least = i;
    if (times_ns[i] > times_ns[found.most]) found.most = i;
    total_ns += static_cast<double>(times_ns[i]);
  }
  if (found.processes < 2 || total_ns == 0) return std::nullopt;
  const double mean_ns = total_ns / static_cast<double>(found.processes);
  found.most_over_mean = static_cast<double>(times_ns[found.most]) / mean_ns;
  return found;
}

}  // namespace warpline
