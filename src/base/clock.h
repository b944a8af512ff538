#ifndef WARPLINE_BASE_CLOCK_H_
#define WARPLINE_BASE_CLOCK_H_

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace warpline {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Deadline = Clock::time_point;

inline Deadline After(Duration wait) { return Clock::now() + wait; }

inline uint64_t Nanoseconds(Duration duration) { return duration / std::chrono::nanoseconds(1); }

// A budget that the user gave, in nanoseconds. It is cut to a day, so that sums cannot overflow.
inline uint64_t BudgetNs(std::chrono::milliseconds budget) {
  return Nanoseconds(std::clamp<std::chrono::milliseconds>(budget, {}, std::chrono::hours(24)));
}

// The time as recordings give it.
inline uint64_t NowNs() { return Nanoseconds(Clock::now().time_since_epoch()); }

}  // namespace warpline

#endif  // WARPLINE_BASE_CLOCK_H_
