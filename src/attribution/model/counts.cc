#include "attribution/model/counts.h"

#include <algorithm>

#include "attribution/model/apportion.h"

namespace warpline::model {

Counts Counts::Zero(const std::set<std::string>& collected) {
  Counts zero;
  for (Metric metric = 0; metric < kMetricCount; ++metric) {
    zero.known_[metric] = collected.contains(kMetrics[metric].recorded_as);
    if (!zero.known_[metric] && kMetrics[metric].field.required != nullptr) return {};
  }
  return zero;
}

bool Counts::IsEmpty() const {
  return std::ranges::all_of(values_, [](uint64_t value) { return value == 0; });
}

void Counts::Set(Metric metric, uint64_t value) {
  if (!known_[metric] || value == OrZero(metric)) return;
  values_.resize(kMetricCount);
  values_[metric] = value;
}

void Counts::Forget(Needs needs) {
  for (Metric metric = 0; metric < kMetricCount; ++metric) {
    if (kMetrics[metric].needs != needs) continue;
    Set(metric, 0);
    known_[metric] = false;
  }
}

void Counts::Add(const Counts& part) {
  known_ &= part.known_;
  if (known_.none()) return values_.clear();
  if (values_.empty() && part.values_.empty()) return;
  values_.resize(kMetricCount);
  for (Metric metric = 0; metric < kMetricCount; ++metric) {
    values_[metric] = known_[metric] ? values_[metric] + part.OrZero(metric) : 0;
  }
}

Counts Counts::Take(double fraction) {
  Counts taken;
  taken.known_ = known_;
  const uint64_t all = OrZero(kInstructions);
  if (all == 0) return taken;
  const uint64_t some = Portion(fraction).Of(all);
  for (Metric metric = 0; metric < kMetricCount; ++metric) {
    const uint64_t value = Scale(values_[metric], some, all);
    taken.Set(metric, value);
    values_[metric] -= value;
  }
  return taken;
}

std::optional<uint64_t> Counts::EffectiveExecutions() const {
  if ((*this)[kThreadsPredicatedOn] == 0) return 0;
  return (*this)[kInstructions];
}

double Counts::Excess(Metric actual, Metric ideal) const {
  if (!known_[actual] || !known_[ideal] || OrZero(actual) <= OrZero(ideal)) return 0;
  return static_cast<double>(OrZero(actual) - OrZero(ideal));
}

double Counts::Work() const {
  double work = static_cast<double>(OrZero(kInstructions)) / 4;
  for (const Metric traffic : {kGlobalSectors, kLocalSectors, kSharedWavefronts}) {
    work += static_cast<double>(OrZero(traffic));
  }
  return work;
}

}  // namespace warpline::model
