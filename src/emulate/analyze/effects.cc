#include "emulate/analyze/effects.h"

namespace warpline::emulate {

Effects FindEffects(const Program& program, const Pointers& pointers, const Slice& slice,
                    const std::vector<uint32_t>& segments) {
  Effects effects;
  for (const uint32_t index : segments) {
    const Segment& segment = program.segments[index];
    for (uint32_t i = segment.begin; i < segment.end; ++i) {
      const Instruction& each = program.instructions[i];
      // A function that moves the stack pointer moves it back.
      ForEachResult(each, [&](Slot slot) { effects.results[slot] = slot != kStackPointer; });
      effects.has_barrier |= each.op == Op::kBarrier;
      effects.has_fence |= each.op == Op::kFence;
      effects.may_exit |= each.op == Op::kExit || each.op == Op::kUnknownControl;
      if (each.op == Op::kCall && segment.callee == kNowhere) effects.results |= ReturnedSlots();
      const bool anything = each.op == Op::kUnknown || segment.calls_unknown_code;
      if (!anything && (!each.accesses_memory() || (slice.work[i] & Slice::kComputes) == 0))
        continue;
      effects.loads_data |= slice.follows_data && each.op == Op::kLoad;
      const auto writes = [&](Space space) {
        if (each.op == Op::kAsyncCopy) return space == Space::kShared;
        return anything || (Writes(each) && MayAccess(space, each, pointers.accessed[i]));
      };
      effects.writes_local |= writes(Space::kLocal) && each.op != Op::kUnknown;
      effects.writes_shared |= writes(Space::kShared) && slice.reads_shared;
      effects.writes_global |= writes(Space::kGlobal) && slice.reads_global;
    }
  }
  return effects;
}

}  // namespace warpline::emulate
