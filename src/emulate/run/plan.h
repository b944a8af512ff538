// All that is worked out about a program before, or the first time that, a warp needs it.

#ifndef WARPLINE_EMULATE_RUN_PLAN_H_
#define WARPLINE_EMULATE_RUN_PLAN_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "emulate/analyze/effects.h"
#include "emulate/analyze/slice.h"
#include "emulate/analyze/structure.h"
#include "emulate/execute/registers.h"

namespace warpline::emulate {

// Code that is passed over, because it is unknown which way a warp takes through it.
struct Region {
  std::vector<uint32_t> segments;
  Effects effects;
  std::vector<Slot> needed_results;
  uint32_t rejoin = kNowhere;  // Where the warp goes on. kNowhere if it leaves its routine.
};

// What a loop's code says of the iterations that follow some that have seemed steady.
struct Outlook {
  bool hides_exit = false;  // It may end at an iteration that no comparison foretells.
  bool erratic = false;     // A branch or a guard may turn at such an iteration.
  SlotSet uneven;           // These may leave their course at any iteration.
};

struct LoopPlan {
  // How far warps have found that the loop can be trusted to repeat itself.
  enum class Trust : uint8_t { kFull, kWary, kNone };
  struct Test {
    uint32_t instruction = 0;
    bool decides_exit = false;
  };

  Trust trust = Trust::kFull;
  bool often_short = false;  // Its last run was too short to be worth watching.
  Effects effects;
  std::vector<Slot> carried;                        // What one iteration hands to the next.
  std::vector<Test> tests;                          // Its comparisons of integers.
  absl::flat_hash_map<uint32_t, uint32_t> test_at;  // By instruction: an index into `tests`.
  std::map<std::vector<Slot>, Outlook> outlooks;    // By the carried slots that move.
};

class Plan {
 public:
  // The references must outlive this.
  Plan(const Program& program, const Structure& structure, const Pointers& pointers, Slice slice)
      : program(program),
        structure(structure),
        slice(std::move(slice)),
        pointers_(pointers),
        loops_(structure.loops.size()) {}

  // Whether the warps of a block see each other's values, and so must run together.
  bool runs_blocks_whole() const { return slice.reads_shared || slice.reads_own_writes; }

  // What may run after the last instruction of `segment`, until its paths meet again.
  const Region& RegionAfter(uint32_t segment);
  const Region& RegionOfCall(uint32_t segment);
  const Region& RegionOfLoop(uint32_t loop);
  // All that may run from the start of `segment` until its routine is left.
  const Region& RegionToEnd(uint32_t segment);
  LoopPlan& LoopAt(uint32_t loop);
  // For a run of the loop in which all carried slots but `moving` repeat their values.
  const Outlook& OutlookOf(uint32_t loop, const std::vector<Slot>& moving);

  // The instructions that were looked at to make regions and loops, since the last call.
  uint64_t TakeWork() { return std::exchange(work_, 0); }

  const Program& program;
  const Structure& structure;
  const Slice slice;

 private:
  enum class Kind : uint8_t { kAfter, kCall, kLoop, kToEnd };
  const Region& RegionOf(Kind kind, uint32_t key, std::span<const uint32_t> starts,
                         uint32_t rejoin);

  const Pointers& pointers_;
  std::map<std::pair<Kind, uint32_t>, Region> regions_;
  std::vector<std::optional<LoopPlan>> loops_;
  uint64_t work_ = 0;
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_RUN_PLAN_H_
