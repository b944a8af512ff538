// Divides the time of lines and kernels by what their warps were waiting on.

#ifndef WARPLINE_ATTRIBUTION_PROJECTION_WAITING_H_
#define WARPLINE_ATTRIBUTION_PROJECTION_WAITING_H_

#include <cstdint>
#include <span>

#include "warpline/results.h"

namespace warpline::attribution {

// A scoreboard wait of one instruction, which was followed to the instruction that caused it.
struct FollowedWait {
  uint32_t waiter_line = 0;  // Both are indices into Kernel::lines.
  uint32_t producer_line = 0;
  Operation producer_operation = Operation::kOther;
  // The stall reasons that the hardware reported for the waiting instruction.
  bool on_long_scoreboard = false;
  bool on_short_scoreboard = false;
  uint64_t time_ns = 0;
};

// Sets Kernel::waiting, Line::waiting and Line::caused_waiting from the costs of the lines.
void DescribeWaiting(std::span<const FollowedWait> waits, Kernel& kernel);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_PROJECTION_WAITING_H_
