#ifndef WARPLINE_EMULATE_EXECUTE_MEMORY_OPS_H_
#define WARPLINE_EMULATE_EXECUTE_MEMORY_OPS_H_

#include <cstdint>

#include "emulate/count/access_cost.h"
#include "emulate/count/tally.h"
#include "emulate/execute/block_memory.h"
#include "emulate/execute/operands.h"
#include "emulate/study/observer.h"

namespace warpline::emulate {

// One execution of an instruction that accesses memory.
struct MemoryStep {
  uint32_t index = 0;
  double weight = 1;
  bool computes = false;      // Its values are needed, and not only its addresses.
  Mask unknown_guards = 0;    // Lanes that may or may not run it.
  uint32_t first_thread = 0;  // Of the warp.
  Observer* observer = nullptr;
};

// Counts the access, and moves its values if they are needed. Gives its sectors and wavefronts.
uint32_t RunAccess(Operands& io, const MemoryStep& step, const Constants& constants,
                   BlockMemory& memory, CostCache& costs, Tally& tally);

void ComputeQuerySpace(Operands& io);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_EXECUTE_MEMORY_OPS_H_
