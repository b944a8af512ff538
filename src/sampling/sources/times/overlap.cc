#include "sampling/sources/times/overlap.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace warpline::sampling {

std::vector<std::optional<int64_t>> TimesInFront(std::span<const Interval> launches) {
  // The driver's times are rounded, so neighbours in one stream can seem to overlap by this much.
  constexpr int64_t kRoundingNs = 1'000;

  std::vector<size_t> by_end(launches.size());
  std::iota(by_end.begin(), by_end.end(), 0);
  std::sort(by_end.begin(), by_end.end(),
            [&](size_t a, size_t b) { return launches[a].end_ns < launches[b].end_ns; });

  std::vector<std::optional<int64_t>> times(launches.size());
  int64_t first_start_of_later_ns = std::numeric_limits<int64_t>::max();
  for (auto place = by_end.rbegin(); place != by_end.rend(); ++place) {
    const Interval& launch = launches[*place];
    bool overlapped = first_start_of_later_ns < launch.end_ns - kRoundingNs;
    int64_t in_front_from_ns = launch.start_ns;
    for (auto earlier = place + 1; earlier != by_end.rend(); ++earlier) {
      const Interval& other = launches[*earlier];
      if (other.end_ns <= launch.start_ns + kRoundingNs) break;
      overlapped = true;
      if (other.start_ns > launch.start_ns + kRoundingNs) continue;
      in_front_from_ns = other.end_ns;
      break;
    }
    const bool still_runs = launch.end_ns == std::numeric_limits<int64_t>::max();
    if (overlapped && !still_runs) times[*place] = launch.end_ns - in_front_from_ns;
    first_start_of_later_ns = std::min(first_start_of_later_ns, launch.start_ns);
  }
  return times;
}

}  // namespace warpline::sampling
