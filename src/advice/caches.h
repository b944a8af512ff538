// Which of a kernel's sectors the caches serve, from the reuse that emulation saw.
//
// A cache is taken to keep a sector for as long as all the warps that share the cache touch less
// than it holds. docs/maintainers/model.md has the rules.

#ifndef WARPLINE_ADVICE_CACHES_H_
#define WARPLINE_ADVICE_CACHES_H_

#include <cstdint>
#include <map>
#include <optional>

#include "attribution/model/analysis.h"

namespace warpline::advice {

// How far the sectors of one access get. Each number is a share of them.
struct Reach {
  double l2 = 1;
  // Device memory sees between these two, depending on what the L2 cache keeps.
  double least_dram = 0;
  double most_dram = 1;
  double distinct = 1;  // As in model::Reuse.
  double fresh = 1;
};

// The sectors that an instruction asks for in one launch, with those of a bulk copy. Empty if they
// are unknown.
std::optional<double> SectorsOf(const model::Instruction& instruction);

// By index into Kernel::instructions, for the accesses that emulation could study.
std::map<uint32_t, Reach> ModelCaches(const model::Kernel& kernel, const Device& device);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_CACHES_H_
