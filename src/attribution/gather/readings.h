// What pairs of CUDA events around some launches say of the time of all of them.

#ifndef WARPLINE_ATTRIBUTION_GATHER_READINGS_H_
#define WARPLINE_ATTRIBUTION_GATHER_READINGS_H_

#include <optional>
#include <span>

#include "recording/recording.h"

namespace warpline::attribution {

// A pair of events reads about this much more than the kernel between them took.
inline constexpr double kEventBiasNs = 3'500;
// A kernel that does nothing takes this long.
inline constexpr double kShortestKernelNs = 700;

inline double Squared(double x) { return x * x; }

struct Readings {
  explicit Readings(const recording::Durations& durations);
  double count = 0;
  double mean = 0;
  std::optional<double> variance;
};

// The readings of one kernel and shape, whose callers may give it different amounts of work.
struct ReadingsByCaller {
  ReadingsByCaller(const recording::Durations& all,
                   std::span<const recording::SiteLaunches> callers);

  // Each caller's readings are weighted by its launches, if nearly all callers have some.
  double mean = 0;
  // The part of a reading's variance that this weighting takes out of the mean.
  double between_callers = 0;
  // The variance among one caller's readings, which is noise as far as warpline can tell.
  double within_a_caller = 0;
};

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_READINGS_H_
