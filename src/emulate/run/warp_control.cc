// The instructions of control: how a warp's fragments part, wait and join.

#include <algorithm>
#include <bit>
#include <span>

#include "emulate/run/warp.h"

namespace warpline::emulate {
namespace {

constexpr uint32_t kMaxCallDepth = 64;

}  // namespace

void Warp::GoTo(Fragment& fragment, uint32_t segment) {
  fragment.previous = std::exchange(fragment.segment, segment);
  fragment.met_others = false;
  if (segment == kNowhere) alive_ &= ~std::exchange(fragment.lanes, 0);
}

void Warp::Split(Fragment& fragment, Mask lanes, uint32_t segment) {
  if (lanes == 0) return;
  Fragment other = fragment;
  other.lanes = lanes;
  fragment.lanes &= ~lanes;
  GoTo(other, segment);
  ready_.push_back(other);
}

void Warp::RunControl(Fragment& fragment) {
  Plan& plan = round_->plan;
  const Segment& segment = SegmentOf(fragment);
  const uint32_t index = segment.end - 1;
  const Instruction& in = plan.program.instructions[index];
  if (!in.is_control()) return GoTo(fragment, segment.next);

  Operands io(in, index, fragment.lanes, registers_, *constants_);
  const auto condition = [&](Truth guard) {
    return guard & io.Peek(in.predicates[0]) & io.Peek(in.predicates[1]);
  };
  if (segment.usual != kNowhere && ((plan.slice.work[index] & Slice::kAssumes) != 0 ||
                                    (~condition(io.Peek(in.guard)).known & fragment.lanes) != 0)) {
    if (segment.usual == segment.next) {
      round_->tally.instructions[index].metrics[kThreadsGuardedOff] +=
          fragment.weight * std::popcount(fragment.lanes);
    }
    return GoTo(fragment, segment.usual);
  }
  const Truth runs = condition(CountGuard(fragment, index, io));
  const bool unknown = runs.known != kAllLanes;
  switch (in.op) {
    case Op::kBranch:
      return Branch(fragment, io, runs);
    case Op::kBeginDivergence:
      io.Write(Map([&](uint32_t) { return fragment.lanes; }));
      return GoTo(fragment, segment.next);
    case Op::kBreak:
      // If that is unknown, those that wait for these lanes are let go once nothing else can run.
      for (Mask& awaited : registers_.values(in.sources[0].slot)) awaited &= ~runs.holds();
      return GoTo(fragment, segment.next);
    case Op::kPartialBarrier:
      ObserveMbarrier(io, index, fragment.lanes & (runs.value | ~runs.known));
      io.ForgetResults(io.Here(Cause::kWait));
      // The order that it gives the warps is not kept, so neither is that of their writes.
      round_->memory.NoteUnorderedWait(io.Here(Cause::kOtherThreads));
      if (in.mode != kNamedBarrier) return GoTo(fragment, segment.next);
      [[fallthrough]];
    case Op::kConverge:
    case Op::kWarpSync:
    case Op::kBarrier:
      if (!unknown) Split(fragment, fragment.lanes & ~runs.value, segment.next);
      if (fragment.lanes != 0) Wait(fragment, io);
      return;
    default:
      break;
  }
  if (unknown) return PassOver(fragment, plan.RegionAfter(fragment.segment), io.origin());
  if (runs.value == 0) return GoTo(fragment, segment.next);
  Split(fragment, fragment.lanes & ~runs.value, segment.next);
  switch (in.op) {
    case Op::kIndirectBranch:
      return BranchIndirectly(fragment, io);
    case Op::kCall:
      return Call(fragment, io);
    case Op::kReturn:
      return Return(fragment);
    case Op::kUnknownControl:
      return Abandon(fragment, io.Here(Cause::kInstruction));
    default:  // An exit or a trap.
      return GoTo(fragment, kNowhere);
  }
}

void Warp::Branch(Fragment& fragment, Operands& io, Truth taken) {
  const Instruction& in = io.instruction();
  const Segment& segment = SegmentOf(fragment);
  if (in.mode == kIfAnyLane && taken.holds() != 0) taken = {fragment.lanes};
  if (in.mode == kIfDiverged || in.mode == kIfConverged) {
    // A lane that fails the guard counts as elsewhere, but goes the way of the others. If no lane
    // is elsewhere, the mask does not matter.
    const Mask elsewhere = alive_ & ~taken.holds();
    if (taken.known == kAllLanes && taken.value != 0) taken = {fragment.lanes};
    Mask mask = elsewhere != 0 ? io.Read(in.sources[0])[0] : 0;
    if (in.sources[0].negated) mask = ~mask;
    const bool diverged = (mask & elsewhere) != 0;
    taken = taken & Truth{diverged == (in.mode == kIfDiverged) ? kAllLanes : 0, io.known()};
  }
  if (taken.known != kAllLanes) {
    return PassOver(fragment, round_->plan.RegionAfter(fragment.segment), io.origin());
  }
  if (taken.value == 0) return GoTo(fragment, segment.next);
  if (taken.value != fragment.lanes) {
    round_->tally.instructions[segment.end - 1].metrics[kDivergences] += fragment.weight;
    Split(fragment, fragment.lanes & ~taken.value, segment.next);
  }
  GoTo(fragment, segment.target);
}

void Warp::BranchIndirectly(Fragment& fragment, Operands& io) {
  const Program& program = round_->plan.program;
  const Segment& segment = SegmentOf(fragment);
  const Lanes<uint32_t> offsets = io.Read(io.instruction().sources[0]);
  uint32_t ways = 0;
  for (const uint32_t successor : segment.successors) {
    const int64_t offset =
        int64_t{program.segments[successor].begin} * symbolize::kInstructionBytes -
        io.instruction().target;
    const Mask lanes = fragment.lanes & io.known() & Where([&](uint32_t lane) {
                         return offsets[lane] == static_cast<uint32_t>(offset);
                       });
    ways += lanes != 0 ? 1 : 0;
    Split(fragment, lanes, successor);
  }
  if (ways > 1)
    round_->tally.instructions[segment.end - 1].metrics[kDivergences] += fragment.weight;
  if (fragment.lanes == 0) return;
  io.NoteUnknown(0, io.Here(Cause::kInstruction));
  // Without a list of its targets, it could go anywhere.
  if (segment.successors.empty()) {
    for (Tally::OfSegment& each : round_->tally.segments)
      each.unknown = each.unknown.value_or(io.origin());
  }
  PassOver(fragment, round_->plan.RegionAfter(fragment.segment), io.origin());
}

void Warp::Call(Fragment& fragment, Operands& io) {
  const Segment& segment = SegmentOf(fragment);
  const uint32_t depth = frames_[fragment.frame].depth + 1;
  if (segment.callee == kNowhere || depth > kMaxCallDepth) {
    return PassOver(fragment, round_->plan.RegionOfCall(fragment.segment), io.Here(Cause::kCall));
  }
  const auto [entry, is_new] =
      frame_of_call_.try_emplace({fragment.frame, fragment.segment}, frames_.size());
  if (is_new) frames_.push_back({fragment.frame, fragment.segment, depth});
  fragment.frame = entry->second;
  GoTo(fragment, segment.callee);
}

void Warp::Return(Fragment& fragment) {
  if (fragment.frame == 0) return GoTo(fragment, kNowhere);
  const Frame& frame = frames_[fragment.frame];
  fragment.frame = frame.parent;
  fragment.segment = frame.call;
  GoTo(fragment, SegmentOf(fragment).next);
}

void Warp::Wait(Fragment& fragment, Operands& io) {
  const Instruction& in = io.instruction();
  Waiter waiter{.op = in.op, .awaited = kAllLanes};
  bool has_unknown_group = false;
  if (in.op == Op::kConverge || in.op == Op::kWarpSync) {
    const uint32_t first = FirstLane(fragment.lanes);
    const Word mask = io.Peek(in.sources[0]);
    waiter.awaited = Has(Whole(mask.known), first) ? mask.values[first] : fragment.lanes;
    if (in.op == Op::kConverge) waiter.barrier = in.sources[0].slot;
    if (in.op == Op::kWarpSync && in.mode == kPartByMask) {
      has_unknown_group = (fragment.lanes & ~Whole(mask.known)) != 0;
      Fragment rest = fragment;
      rest.lanes &= Where([&](uint32_t lane) { return mask.values[lane] != mask.values[first]; });
      if (rest.lanes != 0 && !has_unknown_group) {
        rest.has_run_steps = true;
        ready_.push_back(rest);
        fragment.lanes &= ~rest.lanes;
      }
    }
  }
  GoTo(fragment, SegmentOf(fragment).next);
  fragment.met_others = has_unknown_group;
  const bool waits_for_block = in.op == Op::kBarrier && round_->plan.runs_blocks_whole();
  if (fragment.lanes == 0 || (!waits_for_block && (waiter.awaited & alive_ & ~fragment.lanes) == 0))
    return;
  waiter.fragment = fragment;
  waiting_.push_back(waiter);
  fragment.lanes = 0;
  if (!waits_for_block) Release(waiter, false);
}

bool Warp::Release(Waiter like, bool anyway) {
  const auto alike = [&](const Waiter& each) {
    return each.op == like.op && each.barrier == like.barrier &&
           (each.fragment.lanes & (like.awaited | like.fragment.lanes)) != 0;
  };
  Mask awaited = like.awaited & alive_;
  if (like.op == Op::kConverge)
    awaited &= registers_.values(like.barrier)[FirstLane(like.fragment.lanes)];
  for (const Waiter& each : waiting_) {
    if (alike(each)) awaited &= ~each.fragment.lanes;
  }
  if (awaited != 0 && !anyway) return false;
  const auto first = std::ssize(ready_);
  for (const Waiter& each : waiting_) {
    if (!alike(each)) continue;
    const auto same =
        std::find_if(ready_.begin() + first, ready_.end(), [&](const Fragment& other) {
          return other.segment == each.fragment.segment && other.frame == each.fragment.frame;
        });
    if (same == ready_.end()) {
      ready_.push_back(each.fragment);
    } else {
      same->lanes |= each.fragment.lanes;
    }
  }
  if (like.op == Op::kWarpSync && std::ssize(ready_) > first + 1) {
    for (Fragment& each : std::span(ready_).subspan(first)) each.met_others = true;
  }
  std::erase_if(waiting_, alike);
  return true;
}

// Lanes that were awaited may have ended, or have passed over the place where they were to wait.
// Then the fragments that are furthest behind go on without them.
bool Warp::ReleaseAny(bool at_block_barrier) {
  const Waiter* furthest_behind = nullptr;
  for (const Waiter& each : waiting_) {
    if (each.op == Op::kBarrier && !at_block_barrier) continue;
    if (Release(each, false)) return true;
    const auto rank = [](const Waiter& of) {
      return std::pair(of.op == Op::kBarrier, of.fragment.segment);
    };
    if (furthest_behind == nullptr || rank(each) < rank(*furthest_behind)) furthest_behind = &each;
  }
  return furthest_behind != nullptr && Release(*furthest_behind, true);
}

}  // namespace warpline::emulate
