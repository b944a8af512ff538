// Moves the time of each wait to the instructions that caused it. See docs/maintainers/analysis.md.

#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_BLAME_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_BLAME_H_

#include <span>
#include <vector>

#include "attribution/breakdown/placement.h"
#include "attribution/model/analysis.h"

namespace warpline::attribution {

// Sets the caused time of the instructions, which must all have their time. Returns the waits
// that it followed to single instructions, by indices into placement.instructions(); a pair may
// come more than once. A producer that had no cost of its own is added to the placement.
std::vector<model::Wait> MoveWaitsToTheirCauses(Placement& placement);

// A step of the above, for the waits that no single instruction explains. A wait for the
// scheduler or a pipe goes to the instructions that issued, and an exited warp's wait for its
// writes goes to the stores. Bank conflicts take their share of the waits for the on-chip queue.
// `instructions` are all those of one kernel.
void BlamePooledWaits(std::span<PlacedInstruction> instructions);

// The part of an instruction's time that it stalled for `reason`, and still counts as having
// caused.
uint64_t UnmovedWaitNs(const model::Cost& cost, model::StallReason reason);
uint64_t& CausedNs(PlacedInstruction& instruction);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_BLAME_H_
