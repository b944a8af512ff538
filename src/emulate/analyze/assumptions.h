// What emulation takes for granted, so that it needs no data for code that only guards against
// trouble: that no assertion fails, and that numbers are ordinary.

#ifndef WARPLINE_EMULATE_ANALYZE_ASSUMPTIONS_H_
#define WARPLINE_EMULATE_ANALYZE_ASSUMPTIONS_H_

#include <cstdint>
#include <set>

#include "emulate/analyze/program.h"

namespace warpline::emulate {

// Sets Segment::usual and Program::tests_ordinary, and removes the edges to failed assertions.
// `slow_paths` are the segments that begin the compiler's routines for unusual numbers.
void AssumeNoTrouble(const std::set<uint32_t>& slow_paths, Program& program);

// A block's rank in its cluster is not known. This makes it 0 wherever it only serves to address
// the block's own shared memory. In a kernel with no cluster barrier, it may have other uses too.
void AssumeFirstInCluster(Program& program);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_ANALYZE_ASSUMPTIONS_H_
