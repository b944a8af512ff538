#include "emulate/run/warp.h"

#include <algorithm>
#include <bit>

#include "emulate/execute/memory_ops.h"

namespace warpline::emulate {
namespace {

// Work is measured in instructions on integers. These others take about so many times as long.
constexpr uint64_t kFloatWork = 4;
constexpr uint64_t kAccessWork = 3;
constexpr uint64_t kMovedWordWork = 8;

// It takes this many iterations of a loop in a row to show which sectors it comes back to.
constexpr uint64_t kReuseIterations = 14;

// What a warp may still take after it has given up a loop, for the code that follows.
constexpr uint64_t kGraceWork = 4000;

}  // namespace

void Warp::Begin(Round& round, const Constants& constants, const WarpPlace& place, double weight) {
  round_ = &round;
  constants_ = &constants;
  place_ = place;
  registers_.Reset();
  const uint32_t threads = recording::Volume(constants.shape().block) - place.first_thread;
  alive_ = kAllLanes >> (kLanes - std::min(kLanes, threads));
  ready_ = {{.lanes = alive_, .weight = weight}};
  waiting_.clear();
  frames_.resize(1);
  frame_of_call_.clear();
  progress_ = {.work = kLanes};
  allowance_ = round.allowance;
}

bool Warp::Run() {
  ReleaseAny(true);
  while (!round_->spoilt) {
    if (!ready_.empty()) {
      const Fragment fragment = ready_.back();
      ready_.pop_back();
      RunFragment(fragment);
    } else if (!ReleaseAny(!round_->plan.runs_blocks_whole())) {
      break;
    }
  }
  // A loop that waits for the block is never skipped, so here each one that is watched has ended.
  for (auto& [loop, watch] : watches_) round_->spoilt |= !watch.Restart();
  recording_.clear();
  // The watches of all of a block's warps would together take much memory.
  if (round_->plan.runs_blocks_whole()) watches_.clear();
  return waiting_.empty() || round_->spoilt;
}

void Warp::RunFragment(Fragment fragment) {
  Plan& plan = round_->plan;
  if (std::exchange(fragment.has_run_steps, false)) {
    const uint32_t last = SegmentOf(fragment).end - 1;
    Operands io(plan.program.instructions[last], last, fragment.lanes, registers_, *constants_);
    Wait(fragment, io);
  }
  while (fragment.lanes != 0 && !round_->spoilt) {
    // This bounds what the allowance for loops does not, such as recursion.
    if (progress_.work >
        2 * round_->allowance + 8 * (kGraceWork + plan.program.instructions.size())) {
      return Abandon(fragment, {SegmentOf(fragment).begin, Cause::kLongLoop});
    }
    const uint32_t loop = plan.structure.loop_at[fragment.segment];
    if (loop != kNowhere && !ReachLoop(fragment, loop)) continue;
    const double threads = fragment.weight * std::popcount(fragment.lanes);
    Tally::OfSegment& counts = round_->tally.segments[fragment.segment];
    counts.executions += fragment.weight;
    counts.threads += threads;
    counts.warps |= 1U << place_.first_thread / kLanes;
    progress_.threads += threads;
    ++progress_.work;
    for (const uint32_t index : plan.slice.steps[fragment.segment]) RunStep(fragment, index);
    RunControl(fragment);
  }
}

// False if the fragment does not run this iteration.
bool Warp::ReachLoop(Fragment& fragment, uint32_t loop) {
  Plan& plan = round_->plan;
  const Origin origin{SegmentOf(fragment).begin, Cause::kLongLoop};
  const bool repeats = plan.structure.loops[loop].Contains(fragment.previous);
  LoopWatch& watch = watches_.try_emplace(loop, plan, loop).first->second;
  if (!repeats) round_->spoilt |= !watch.Restart();
  if (repeats && progress_.work > allowance_) {
    round_->endless_loops.insert(loop);
    allowance_ = progress_.work + kGraceWork;
  }
  if (round_->endless_loops.contains(loop)) {
    watch.Abandon(fragment.weight);
    PassOver(fragment, plan.RegionOfLoop(loop), origin);
  } else {
    const bool shows_reuse = round_->observer != nullptr && round_->observer->follows_reuse() &&
                             progress_.work < allowance_ / 16;
    round_->spoilt |= !watch.OnIteration({fragment.lanes, fragment.weight, registers_,
                                          round_->memory, progress_, allowance_, origin,
                                          round_->random, shows_reuse ? kReuseIterations : 0});
  }
  // In a callee, the loops of its callers are still running.
  std::erase_if(recording_, [&](const Recording& each) {
    return each.loop == loop || (fragment.frame == each.frame &&
                                 !plan.structure.loops[each.loop].Contains(fragment.segment));
  });
  if (watch.recording()) {
    progress_.work += plan.LoopAt(loop).carried.size() / 2 + plan.TakeWork() / 8;
    recording_.push_back({loop, fragment.frame, &watch});
  }
  return fragment.segment == plan.structure.loops[loop].header && fragment.lanes != 0 &&
         !round_->endless_loops.contains(loop);
}

// Gives the guard, as false in the lanes that are not the fragment's.
Truth Warp::CountGuard(const Fragment& fragment, uint32_t index, Operands& io) {
  const Truth guard = io.Peek(io.instruction().guard) & Truth{fragment.lanes};
  Tally::OfInstruction& counts = round_->tally.instructions[index];
  if (guard.known != kAllLanes) {
    counts.unknown_guards += fragment.weight;
    counts.threads_of_unknown_guards += fragment.weight * std::popcount(fragment.lanes);
    counts.origin = io.origin();
  } else if (guard.value != fragment.lanes) {
    const double off = fragment.weight * std::popcount(fragment.lanes & ~guard.value);
    counts.metrics[kThreadsGuardedOff] += off;
    progress_.threads += off / kLanes;
  }
  return guard;
}

void Warp::RunStep(const Fragment& fragment, uint32_t index) {
  const Instruction& in = round_->plan.program.instructions[index];
  const uint8_t work = round_->plan.slice.work[index];
  const bool computes = (work & Slice::kComputes) != 0;
  ++progress_.work;
  Truth guard{fragment.lanes};
  Origin guard_origin;
  if ((work & Slice::kCountsGuard) != 0) {
    Operands io(in, index, fragment.lanes, registers_, *constants_);
    guard = CountGuard(fragment, index, io);
    guard_origin = io.origin();
  }
  const Mask unknown = ~guard.known;
  Operands io(in, index, guard.value | unknown, registers_, *constants_);
  if (io.lanes() == 0) return;
  io.NoteUnknown(guard.known, guard_origin);
  ObserveMbarrier(io, index, io.lanes());
  if (in.accesses_memory() && (computes || round_->plan.slice.counts_accesses)) {
    const MemoryStep step{index,   fragment.weight,     computes,
                          unknown, place_.first_thread, round_->observer};
    progress_.traffic += fragment.weight * RunAccess(io, step, *constants_, round_->memory,
                                                     round_->costs, round_->tally);
    const bool moves = computes && (round_->plan.slice.follows_data || in.space == Space::kLocal);
    progress_.work += kAccessWork + (moves ? kMovedWordWork * std::max(1, in.bytes / 4) : 0);
  } else if (in.op == Op::kFence) {
    round_->memory.NoteFence(io.Here(Cause::kOtherThreads));
  } else if (in.op == Op::kUnknown) {
    const Origin origin = io.Here(Cause::kInstruction);
    round_->tally.instructions[index].unknown_accesses += fragment.weight;
    round_->tally.instructions[index].origin = origin;
    round_->memory.Forget({.writes_shared = true, .writes_global = true}, origin);
    io.ForgetResults(origin);
  } else if (computes && fragment.met_others && in.op >= Op::kVote && in.op <= Op::kElect) {
    io.ForgetResults(io.Here(Cause::kHardwareState));
  } else if (computes) {
    // What lanes get from each other depends on which of them take part.
    const bool across_lanes = in.op >= Op::kShuffle && in.op <= Op::kToUniform;
    if (unknown == 0 || (guard.holds() != 0 && !across_lanes)) Compute(io, index);
    const Mask lost = across_lanes && unknown != 0 ? io.lanes() : unknown;
    if (lost != 0)
      ForEachResult(in, [&](Slot slot) { registers_.Forget(slot, lost, guard_origin); });
  }
}

void Warp::ObserveMbarrier(Operands io, uint32_t index, Mask lanes) {
  if (round_->observer == nullptr || io.instruction().mbarrier_use == MbarrierUse::kNone) return;
  const Targets targets = FindTargets(io, io.instruction().mbarrier, Space::kShared, lanes);
  ForEachLane(targets.shared,
              [&](uint32_t lane) { round_->observer->OnBarrier(index, targets.addresses[lane]); });
}

void Warp::Compute(Operands& io, uint32_t index) {
  const Op op = io.instruction().op;
  if (round_->plan.program.tests_ordinary[index]) {
    ComputeOrdinaryTest(io, (round_->plan.slice.work[index] & Slice::kAssumes) == 0);
  } else if (op == Op::kSpecialRegister) {
    ComputeSpecialRegister(constants_->shape(), place_, io);
  } else if (op >= Op::kMove && op < Op::kFloatAdd) {
    if (op == Op::kCompare) {
      for (const Recording& each : recording_) each.watch->OnComparison(index, io);
    }
    ComputeInteger(io);
  } else if (op >= Op::kFloatAdd && op < Op::kShuffle) {
    ComputeFloat(io);
    if ((io.lanes() & io.known()) != 0) progress_.work += kFloatWork;
  } else if (op >= Op::kShuffle && op <= Op::kToUniform) {
    ComputeAcrossLanes(io);
    progress_.work += kFloatWork;
  } else if (op == Op::kQuerySpace) {
    ComputeQuerySpace(io);
  } else {
    io.ForgetResults(io.Here(Cause::kInstruction));
  }
}

void Warp::MarkUnknown(const Region& region, Origin why) {
  round_->memory.Forget(region.effects, why);
  progress_.work += round_->plan.TakeWork() / 8 + region.needed_results.size() / 8;
  if (!round_->passed_over.insert(&region).second) return;
  for (const uint32_t segment : region.segments) {
    std::optional<Origin>& unknown = round_->tally.segments[segment].unknown;
    if (!unknown) unknown = why;
  }
}

void Warp::PassOver(Fragment& fragment, const Region& region, Origin why) {
  MarkUnknown(region, why);
  for (const Slot slot : region.needed_results) registers_.Forget(slot, fragment.lanes, why);
  if (region.rejoin != kNowhere && !region.effects.may_exit) return GoTo(fragment, region.rejoin);
  if (fragment.frame != 0 && !region.effects.may_exit) return Return(fragment);
  if (region.rejoin != kNowhere) fragment.segment = region.rejoin;
  Abandon(fragment, why, region.rejoin != kNowhere);
}

// Ends the fragment's lanes, and makes unknown what its callers would still have run.
void Warp::Abandon(Fragment& fragment, Origin why, bool own_routine_too) {
  Plan& plan = round_->plan;
  if (own_routine_too) MarkUnknown(plan.RegionToEnd(fragment.segment), why);
  for (uint32_t frame = fragment.frame; frame != 0; frame = frames_[frame].parent) {
    const uint32_t after = plan.program.segments[frames_[frame].call].next;
    if (after != kNowhere) MarkUnknown(plan.RegionToEnd(after), why);
  }
  alive_ &= ~std::exchange(fragment.lanes, 0);
}

}  // namespace warpline::emulate
