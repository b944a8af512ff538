// Runs one warp, 32 lanes at a time.
//
// Where its lanes branch different ways, a warp splits into fragments. They run one after the
// other, and join again where the code tells them to, as they do on the GPU. At a branch on an
// unknown value, a fragment passes over all code up to where the paths meet, and that code's counts
// and results become unknown.

#ifndef WARPLINE_EMULATE_RUN_WARP_H_
#define WARPLINE_EMULATE_RUN_WARP_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "emulate/count/access_cost.h"
#include "emulate/count/tally.h"
#include "emulate/execute/block_memory.h"
#include "emulate/execute/operands.h"
#include "emulate/run/loop_watch.h"
#include "emulate/run/plan.h"
#include "emulate/study/observer.h"

namespace warpline::emulate {

// What the warps that count into one tally have in common.
struct Round {
  Round(Plan& plan, uint64_t allowance, std::mt19937_64& random)
      : plan(plan), allowance(allowance), random(random), tally(plan.program), memory(plan.slice) {}

  Plan& plan;
  const uint64_t allowance;  // The work that one warp may take. Past it, its loops are given up.
  std::mt19937_64& random;
  Tally tally;
  BlockMemory memory;
  CostCache costs;
  absl::flat_hash_set<const Region*> passed_over;
  std::set<uint32_t> endless_loops;  // Those that some warp gave up on.
  bool spoilt = false;               // A loop was skipped wrongly, so the tally is of no use.
  Observer* observer = nullptr;      // Set in a study.
};

class Warp {
 public:
  // A Warp can run many times, but in one round only. `constants` must outlive the run.
  void Begin(Round& round, const Constants& constants, const WarpPlace& place, double weight);

  // Runs until all lanes have ended, and then says true; or until they wait for the block.
  bool Run();
  uint64_t work() const { return progress_.work; }

 private:
  struct Fragment {
    uint32_t segment = 0;
    uint32_t previous = kNowhere;  // The segment that it came from.
    Mask lanes = 0;
    uint32_t frame = 0;  // Index into `frames_`. The kernel's own is 0.
    double weight = 1;
    bool has_run_steps = false;  // Only the wait at its segment's end is still to come.
    bool met_others = false;     // It has just waited for a group that may not be its own lanes.
  };
  struct Frame {
    uint32_t parent = 0;
    uint32_t call = kNowhere;  // The segment.
    uint32_t depth = 0;
  };
  struct Waiter {
    Fragment fragment;  // As it will go on.
    Op op = Op::kConverge;
    Slot barrier = kZero;  // Those that wait for each other have the same `op` and `barrier`.
    Mask awaited = 0;
  };
  struct Recording {
    uint32_t loop = 0;
    uint32_t frame = 0;
    LoopWatch* watch = nullptr;
  };

  // In warp.cc. These change `fragment`, whose lanes become 0 when it ends or waits.
  void RunFragment(Fragment fragment);
  bool ReachLoop(Fragment& fragment, uint32_t loop);
  void RunStep(const Fragment& fragment, uint32_t index);
  void Compute(Operands& io, uint32_t index);
  void ObserveMbarrier(Operands io, uint32_t index, Mask lanes);
  Truth CountGuard(const Fragment& fragment, uint32_t index, Operands& io);
  void PassOver(Fragment& fragment, const Region& region, Origin why);
  void MarkUnknown(const Region& region, Origin why);
  void Abandon(Fragment& fragment, Origin why, bool own_routine_too = true);

  // In warp_control.cc.
  void RunControl(Fragment& fragment);
  void Branch(Fragment& fragment, Operands& io, Truth taken);
  void BranchIndirectly(Fragment& fragment, Operands& io);
  void Call(Fragment& fragment, Operands& io);
  void Return(Fragment& fragment);
  void Wait(Fragment& fragment, Operands& io);
  // The fragments that wait as `like` does, if all that they wait for have come, or if `anyway`.
  bool Release(Waiter like, bool anyway);
  bool ReleaseAny(bool at_block_barrier);
  void GoTo(Fragment& fragment, uint32_t segment);
  // Takes `lanes` out of `fragment`, to run later from `segment`.
  void Split(Fragment& fragment, Mask lanes, uint32_t segment);

  const Segment& SegmentOf(const Fragment& fragment) const {
    return round_->plan.program.segments[fragment.segment];
  }

  Round* round_ = nullptr;
  const Constants* constants_ = nullptr;
  WarpPlace place_;
  Registers registers_;
  Mask alive_ = 0;
  std::vector<Fragment> ready_;
  std::vector<Waiter> waiting_;
  std::vector<Frame> frames_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> frame_of_call_;
  std::map<uint32_t, LoopWatch> watches_;  // By loop.
  std::vector<Recording> recording_;
  Progress progress_;
  uint64_t allowance_ = 0;
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_RUN_WARP_H_
