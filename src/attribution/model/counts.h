#ifndef WARPLINE_ATTRIBUTION_MODEL_COUNTS_H_
#define WARPLINE_ATTRIBUTION_MODEL_COUNTS_H_

#include <bitset>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "attribution/model/metrics.h"

namespace warpline::model {

// A count for each row of kMetrics. Each is known or unknown by itself, except that none is known
// unless the number of instructions is.
class Counts {
 public:
  // All counts are unknown.
  Counts() = default;
  // Zero for each metric in `collected`, by its recorded name. All are unknown if one of the
  // required metrics is missing.
  static Counts Zero(const std::set<std::string>& collected);

  bool any_known() const { return known_.any(); }
  std::optional<uint64_t> operator[](Metric metric) const {
    return known_[metric] ? std::optional(OrZero(metric)) : std::nullopt;
  }
  uint64_t OrZero(Metric metric) const { return values_.empty() ? 0 : values_[metric]; }
  // Whether no count is known to be above zero.
  bool IsEmpty() const;

  // Does nothing if the metric is unknown.
  void Set(Metric metric, uint64_t value);
  // Makes the metrics unknown that need this.
  void Forget(Needs needs);
  // A count that is unknown in either is unknown in the sum.
  void Add(const Counts& part);
  // Moves a fraction of the executions into the result. Every other metric follows in the same
  // proportion, so that ratios such as threads per warp stay as they are.
  Counts Take(double fraction);

  // How often warps executed an instruction with at least one thread enabled.
  std::optional<uint64_t> EffectiveExecutions() const;
  // The sectors or wavefronts beyond the ideal. Each is 0 if it is unknown.
  double ExcessSectors() const { return Excess(kGlobalSectors, kGlobalSectorsIdeal); }
  double ExcessWavefronts() const { return Excess(kSharedWavefronts, kSharedWavefrontsIdeal); }
  // Roughly the cycles that code asks of an SM, which in one cycle moves a sector or a wavefront,
  // or issues four instructions. It ranks code that has no samples. Unknown counts add nothing.
  double Work() const;

 private:
  double Excess(Metric actual, Metric ideal) const;

  std::bitset<kMetricCount> known_;
  // By metric, with 0 for those that are unknown. It stays empty while all are 0, so that a kernel
  // that was not counted takes no memory for counts.
  std::vector<uint64_t> values_;
};

}  // namespace warpline::model

#endif  // WARPLINE_ATTRIBUTION_MODEL_COUNTS_H_
