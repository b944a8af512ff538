// How many warps of a launch an SM holds at once, and what keeps it from holding more.

#ifndef WARPLINE_ADVICE_OCCUPANCY_H_
#define WARPLINE_ADVICE_OCCUPANCY_H_

#include <optional>

#include "warpline/results.h"

namespace warpline::advice {

inline constexpr double kWarpSize = 32;

struct Occupancy {
  enum class Limit { kThreads, kBlocks, kRegisters, kSharedMemory };

  double blocks = 0;  // In the grid.
  double threads_per_block = 0;
  double warps_per_block = 0;
  double blocks_per_sm = 0;  // As many as fit.
  Limit limit = Limit::kThreads;
  double max_warps = 0;  // What an SM holds of any kernel.
  double busy_sms = 0;   // Those that get a block.
  double warps = 0;      // On each of those, while the grid lasts.
};

// Empty if the shape or the device is unknown, or the launch could not have run. Without
// `resources`, registers and static shared memory are taken to be no limit.
std::optional<Occupancy> OccupancyOf(const LaunchShape& shape,
                                     const std::optional<Resources>& resources,
                                     const Device& device);

// The time of a launch over what it would take if its blocks divided evenly among the busy SMs.
double LastWaveCost(const Occupancy& occupancy);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_OCCUPANCY_H_
