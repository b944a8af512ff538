#ifndef WARPLINE_ATTRIBUTION_WORK_H_
#define WARPLINE_ATTRIBUTION_WORK_H_

#include <cstdint>
#include <optional>

#include "warpline/results.h"

// Measures of code that need counts alone, for kernels that have few samples or none.

namespace warpline::attribution {

// Roughly the cycles that code asks of an SM, which in one cycle moves a sector or a wavefront, or
// issues four instructions. It ranks code and is no time. What is unknown adds nothing.
inline double WorkOf(const Cost& cost) {
  if (!cost.counts) return 0;
  const Counts& counts = *cost.counts;
  double work = static_cast<double>(counts.instructions) / 4;
  for (const auto& traffic :
       {counts.global_sectors, counts.local_sectors, counts.shared_wavefronts}) {
    work += static_cast<double>(traffic.value_or(0));
  }
  return work;
}

// The sectors or wavefronts past the ideal. 0 if either is unknown.
inline double Excess(std::optional<uint64_t> actual, std::optional<uint64_t> ideal) {
  return actual && ideal && *actual > *ideal ? static_cast<double>(*actual - *ideal) : 0;
}

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_WORK_H_
