// Tells from the times of launches which of them ran beside others, and which queued behind others.
// Launches of one stream follow each other, so any that overlap are of different streams.

#ifndef WARPLINE_SAMPLING_SOURCES_TIMES_OVERLAP_H_
#define WARPLINE_SAMPLING_SOURCES_TIMES_OVERLAP_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace warpline::sampling {

// From when a launch's stream reached it until it ended, on any one clock.
struct Interval {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

// For each of `launches`, nothing if it overlapped no other. Otherwise, how long it took from the
// end of the last one ahead of it, which is one that both started and ended earlier. With none
// ahead, that is its whole time.
std::vector<std::optional<int64_t>> TimesInFront(std::span<const Interval> launches);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TIMES_OVERLAP_H_
