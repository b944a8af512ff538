#include "emulate/run/plan.h"

#include <algorithm>
#include <set>

namespace warpline::emulate {
namespace {

std::vector<Slot> ListOf(const SlotSet& slots) {
  std::vector<Slot> list;
  for (Slot slot = 0; slot < kSlots; ++slot) {
    if (slots[slot]) list.push_back(slot);
  }
  return list;
}

uint64_t InstructionsIn(const Program& program, const std::vector<uint32_t>& segments) {
  uint64_t count = 0;
  for (const uint32_t each : segments)
    count += program.segments[each].end - program.segments[each].begin;
  return count;
}

std::vector<uint32_t> CalleesOf(const Program& program, const Segment& segment) {
  if (segment.calls_unknown_code) return program.routines;
  return segment.callee != kNowhere ? std::vector{segment.callee} : std::vector<uint32_t>();
}

}  // namespace

const Region& Plan::RegionOf(Kind kind, uint32_t key, std::span<const uint32_t> starts,
                             uint32_t rejoin) {
  const auto [entry, is_new] = regions_.try_emplace({kind, key});
  Region& region = entry->second;
  if (!is_new) return region;
  std::vector<uint32_t> first(starts.begin(), starts.end());
  if (kind == Kind::kAfter || kind == Kind::kCall) {
    std::ranges::copy(CalleesOf(program, program.segments[key]), std::back_inserter(first));
  }
  region.rejoin = rejoin;
  region.segments = Reach(program, std::move(first), rejoin);
  region.effects = FindEffects(program, pointers_, slice, region.segments);
  if (kind != Kind::kLoop && program.Last(program.segments[key]).op == Op::kCall) {
    region.effects.results |= ReturnedSlots();
  }
  region.needed_results =
      ListOf(rejoin != kNowhere ? region.effects.results & slice.needed_on_entry[rejoin]
                                : region.effects.results);
  work_ += InstructionsIn(program, region.segments);
  return region;
}

const Region& Plan::RegionAfter(uint32_t segment) {
  return RegionOf(Kind::kAfter, segment, program.segments[segment].successors,
                  structure.rejoin[segment]);
}

const Region& Plan::RegionOfCall(uint32_t segment) {
  return RegionOf(Kind::kCall, segment, {}, program.segments[segment].next);
}

const Region& Plan::RegionOfLoop(uint32_t loop) {
  const Loop& body = structure.loops[loop];
  uint32_t rejoin = body.header;
  while (rejoin != kNowhere && body.Contains(rejoin)) rejoin = structure.rejoin[rejoin];
  return RegionOf(Kind::kLoop, loop, {&body.header, 1}, rejoin);
}

const Region& Plan::RegionToEnd(uint32_t segment) {
  return RegionOf(Kind::kToEnd, segment, {&segment, 1}, kNowhere);
}

LoopPlan& Plan::LoopAt(uint32_t loop) {
  std::optional<LoopPlan>& cached = loops_[loop];
  if (cached) return *cached;
  LoopPlan& plan = cached.emplace();
  const Loop& body = structure.loops[loop];
  std::vector<uint32_t> callees;
  for (const uint32_t each : body.segments) {
    std::ranges::copy(CalleesOf(program, program.segments[each]), std::back_inserter(callees));
  }
  std::vector<uint32_t> all = Reach(program, std::move(callees));
  all.insert(all.end(), body.segments.begin(), body.segments.end());
  work_ += InstructionsIn(program, all);
  plan.effects = FindEffects(program, pointers_, slice, all);
  plan.carried = ListOf(plan.effects.results & slice.needed_on_entry[body.header]);

  const std::optional<std::set<uint32_t>> exit_tests = FindExitTests(program, slice, body);
  if (!exit_tests || exit_tests->empty() || (plan.effects.has_barrier && runs_blocks_whole())) {
    plan.trust = LoopPlan::Trust::kNone;
    return plan;
  }
  for (const uint32_t segment : body.segments) {
    for (const uint32_t index : slice.steps[segment]) {
      if (program.instructions[index].op != Op::kCompare ||
          (slice.work[index] & (Slice::kComputes | Slice::kAssumes)) != Slice::kComputes) {
        continue;
      }
      plan.test_at[index] = plan.tests.size();
      plan.tests.push_back({index, exit_tests->contains(index)});
    }
  }
  return plan;
}

}  // namespace warpline::emulate
