#ifndef WARPLINE_ATTRIBUTION_BLAME_H_
#define WARPLINE_ATTRIBUTION_BLAME_H_

#include <cstdint>
#include <span>
#include <vector>

#include "attribution/call_graph.h"
#include "warpline/results.h"

namespace warpline::attribution {

// Part of an instruction's time, and the instruction that it was spent waiting for.
struct Blame {
  uint32_t producer_pc = 0;  // In the same routine.
  uint64_t time_ns = 0;
};

// Follows the scoreboard waits in `cost`, which is that of the instruction at `pc`. The times add
// up to at most cost.time_ns; a producer may come twice.
std::vector<Blame> BlameWaits(const Section& section, uint32_t pc, const Cost& cost);

// Moves the `caused_ns` of waits that no single instruction explains to all those that take part:
// a wait for the scheduler or a pipe to the instructions that issued, and an exited warp's wait for
// its writes to the stores. `instructions` are those of one kernel.
void BlamePooledWaits(std::span<Instruction> instructions);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BLAME_H_
