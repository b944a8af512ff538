// What a stretch of code may change. Where emulation passes over code, that is what it forgets.

#ifndef WARPLINE_EMULATE_ANALYZE_EFFECTS_H_
#define WARPLINE_EMULATE_ANALYZE_EFFECTS_H_

#include <cstdint>
#include <vector>

#include "emulate/analyze/pointers.h"
#include "emulate/analyze/program.h"
#include "emulate/analyze/slice.h"

namespace warpline::emulate {

struct Effects {
  bool writes_memory() const { return writes_local || writes_shared || writes_global; }

  SlotSet results;
  // These count only the writes that the slice reads back.
  bool writes_local = false;
  bool writes_shared = false;
  bool writes_global = false;
  bool loads_data = false;  // That the slice needs.
  bool has_barrier = false;
  bool has_fence = false;
  bool may_exit = false;
};

Effects FindEffects(const Program& program, const Pointers& pointers, const Slice& slice,
                    const std::vector<uint32_t>& segments);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_ANALYZE_EFFECTS_H_
