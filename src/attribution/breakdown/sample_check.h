// Checks emulated counts against samples. Emulation runs only some blocks of some launches, so it
// can miss code or misjudge how often code runs. See docs/maintainers/analysis.md.

#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_SAMPLE_CHECK_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_SAMPLE_CHECK_H_

#include <cstdint>
#include <map>
#include <span>

#include "attribution/breakdown/placement.h"
#include "attribution/gather/kernel_facts.h"

namespace warpline::attribution {

// What the samples rule out of a line's emulated counts.
enum class Contradiction : uint8_t { kActiveThreads, kAllCounts };

// The lines (as in PlacedInstruction::line) whose samples clearly contradict their executions.
// `instructions` are all those of the kernel, with the counts of `facts.counted`.
std::map<uint32_t, Contradiction> ContradictedLines(std::span<const PlacedInstruction> instructions,
                                                    const KernelFacts& facts,
                                                    double effective_sample_fraction);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_SAMPLE_CHECK_H_
