// The loops of a program, and where the paths that part at a branch meet again.

#ifndef WARPLINE_EMULATE_ANALYZE_STRUCTURE_H_
#define WARPLINE_EMULATE_ANALYZE_STRUCTURE_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "emulate/analyze/program.h"

namespace warpline::emulate {

struct Loop {
  uint32_t header = 0;
  std::vector<uint32_t> segments;  // Sorted. Those of callees are not among them.
  bool Contains(uint32_t segment) const { return std::ranges::binary_search(segments, segment); }
};

struct Structure {
  // By segment: the first one that all paths from it pass through, its immediate post-dominator.
  // kNowhere if they meet only by leaving the routine.
  std::vector<uint32_t> rejoin;
  std::vector<uint32_t> loop_at;  // By segment: the loop that it is the header of, or kNowhere.
  std::vector<Loop> loops;
};

Structure FindStructure(const Program& program);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_ANALYZE_STRUCTURE_H_
