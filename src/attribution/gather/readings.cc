#include "attribution/gather/readings.h"

#include <algorithm>

namespace warpline::attribution {
namespace {

// The usual noise of a reading. It counts as this many readings do, so it prevails over a few.
constexpr double kUsualNoiseNs = 1'200;
constexpr double kUsualNoiseWeight = 2;

}  // namespace

Readings::Readings(const recording::Durations& durations)
    : count(static_cast<double>(durations.count)) {
  if (count == 0) return;
  mean = static_cast<double>(durations.total_ns) / count;
  if (count < 2) return;
  variance = std::max(0.0, (durations.total_squared_ns - count * mean * mean) / (count - 1));
}

ReadingsByCaller::ReadingsByCaller(const recording::Durations& all,
                                   std::span<const recording::SiteLaunches> callers) {
  const Readings timed(all);
  double launches = 0;
  double covered = 0;  // The launches of the callers that have readings.
  double covered_ns = 0;
  double groups = 0;
  double squares_between = 0;
  for (const recording::SiteLaunches& caller : callers) {
    const auto count = static_cast<double>(caller.count);
    launches += count;
    if (caller.timed == 0) continue;
    const double ns = static_cast<double>(caller.timed_ns) / static_cast<double>(caller.timed);
    covered += count;
    covered_ns += count * ns;
    groups += 1;
    squares_between += static_cast<double>(caller.timed) * Squared(ns - timed.mean);
  }
  constexpr double kNearlyAll = 0.9;
  const bool by_caller = groups > 1 && covered > kNearlyAll * launches;
  mean = by_caller ? covered_ns / covered : timed.mean;

  const double squares = timed.variance.value_or(0) * (timed.count - 1);
  squares_between = groups > 1 ? std::min(squares_between, squares) : 0;
  between_callers = by_caller ? squares_between / std::max(1.0, timed.count) : 0;
  const double freedom = std::max(0.0, timed.count - std::max(1.0, groups));
  within_a_caller = (squares - squares_between + kUsualNoiseWeight * Squared(kUsualNoiseNs)) /
                    (freedom + kUsualNoiseWeight);
}

}  // namespace warpline::attribution
