#include "emulate/run/plan.h"

#include <algorithm>
#include <array>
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

// How a value changes from one iteration of a loop to the next, for as long as none of the loop's
// comparisons of linear values turns. A bent value is one such as a remainder of the counter.
enum Course : uint8_t { kFixed, kLinear, kBent, kLoaded };

class Courses {
 public:
  Course Of(const SlotSet& slots) const {
    return static_cast<Course>(
        std::ranges::count_if(above_, [&](const SlotSet& each) { return (each & slots).any(); }));
  }
  Course Of(Slot slot) const { return Of(SlotSet().set(slot)); }
  const SlotSet& Above(Course course) const { return above_[course]; }

  void Set(Slot slot, Course course) {
    for (size_t i = 0; i < above_.size(); ++i) above_[i][slot] = course > i;
  }
  // Takes the less regular course for each slot. False if nothing changes.
  bool Join(const Courses& other) {
    const auto before = above_;
    for (size_t i = 0; i < above_.size(); ++i) above_[i] |= other.above_[i];
    return above_ != before;
  }

 private:
  std::array<SlotSet, kLoaded> above_;
};

// Whether the result is linear, given that no source is worse than that.
bool StaysLinear(const Instruction& in, const Courses& courses) {
  const auto fixed = [&](size_t source) { return courses.Of(in.sources[source].slot) == kFixed; };
  switch (in.op) {
    case Op::kMove:
      return in.sources[0].kind != Operand::Kind::kConstant;
    case Op::kAdd:
    case Op::kSelect:
    case Op::kCompare:
    case Op::kToUniform:
      return true;
    case Op::kMultiplyAdd:
      return !in.high && (fixed(0) || fixed(1));
    case Op::kShiftAdd:
      return !in.high || in.extended || (fixed(0) && fixed(2));
    case Op::kFunnelShift:  // A shift to the right by 31 extends an index's sign.
      return in.right ? in.sources[1].value == 31 : fixed(1) && !in.wraps;
    default:
      return false;
  }
}

// Finds the course of each value in a loop, by going forwards through it until nothing changes.
class CourseFinder {
 public:
  CourseFinder(const Plan& plan, const Loop& loop, const Effects& effects, Outlook& out)
      : plan_(plan), program_(plan.program), loop_(loop), effects_(effects), out_(out) {}

  // Gives the number of instructions and segments that it looked at.
  uint64_t Find(const std::vector<Slot>& moving) && {
    for (const Slot slot : moving) {
      if (slot < kFirstBarrier) states_[loop_.header].courses.Set(slot, kLinear);
    }
    pending_.insert(loop_.header);
    while (!pending_.empty() && work_ < kMostWork) {
      Visit(pending_.extract(pending_.begin()).value());
    }
    out_.uneven = states_[loop_.header].courses.Above(kLinear);
    // The header depends on a branch if that decides whether an exit is tested at all.
    out_.hides_exit = states_[loop_.header].control != kFixed || !pending_.empty();
    return work_;
  }

 private:
  static constexpr uint64_t kMostWork = 200'000;

  struct State {
    Courses courses;          // On entry.
    Course control = kFixed;  // The worst of the branches that decide whether the segment runs.
    bool visited = false;
  };

  void Visit(uint32_t index) {
    const Segment& segment = program_.segments[index];
    states_[index].visited = true;
    auto [courses, control, visited] = states_[index];
    for (const uint32_t step : plan_.slice.steps[index]) Step(step, control, courses);
    work_ += plan_.slice.steps[index].size() + 1;
    const Instruction& last = program_.Last(segment);
    const bool assumes =
        last.is_control() && (plan_.slice.work[segment.end - 1] & Slice::kAssumes) != 0;
    if (last.is_control() && !assumes) {
      const Course condition = Decide(courses.Of(SourcesOf(last).set(last.guard.slot)));
      if (condition > control) SpreadControl(index, condition);
      if (last.op == Op::kCall) Call(segment, courses);
    }
    for (const uint32_t after : segment.successors) {
      if (!loop_.Contains(after) || (assumes && after != segment.usual)) continue;
      State& state = states_[after];
      if (state.courses.Join(courses) || !state.visited) pending_.insert(after);
    }
  }

  Course Decide(Course condition) {
    if (condition == kLinear) condition = kBent;  // It is the index of a jump.
    out_.erratic |= condition == kBent;
    return condition;
  }

  void Step(uint32_t index, Course control, Courses& courses) {
    const Instruction& in = program_.instructions[index];
    const Course guard = Decide(courses.Of(in.guard.slot));
    Course course = courses.Of(SourcesOf(in));
    if (in.accesses_memory()) {
      Decide(courses.Of(in.predicates[0].slot));
      const bool same = !effects_.writes_local && courses.Of(in.address.base) == kFixed &&
                        courses.Of(in.address.uniform) == kFixed;
      course = in.space != Space::kLocal ? kLoaded : same ? kFixed : kBent;
    } else if (course == kLinear && !StaysLinear(in, courses)) {
      course = kBent;
    }
    ForEachResult(in, [&](Slot slot) {
      const Course own = slot >= kFirstPredicate && course == kLinear ? kFixed : course;
      const Course kept = in.guard.always() ? kFixed : courses.Of(slot);
      courses.Set(slot, std::max({own, kept, guard, control}));
    });
  }

  // A callee's comparisons are not watched. The registers that it saves and restores stay on
  // course.
  void Call(const Segment& call, Courses& courses) {
    SlotSet written = call.callee == kNowhere ? ReturnedSlots() : SlotSet();
    SlotSet restored = SlotSet().set(kStackPointer);
    for (const uint32_t index : Reach(program_, CalleesOf(program_, call))) {
      out_.erratic |= program_.segments[index].successors.size() > 1;
      for (const uint32_t step : plan_.slice.steps[index]) {
        const Instruction& in = program_.instructions[step];
        out_.erratic |= !in.guard.always();
        SlotSet& into = in.space == Space::kLocal ? restored : written;
        ForEachResult(in, [&](Slot slot) { into.set(slot); });
      }
      work_ += plan_.slice.steps[index].size() + 1;
    }
    for (const Slot slot : ListOf(written & ~restored)) {
      if (slot < kFirstBarrier || slot >= kFirstPredicate) courses.Set(slot, kBent);
    }
  }

  void SpreadControl(uint32_t branch, Course condition) {
    const auto& ways = program_.segments[branch].successors;
    if (std::ranges::count_if(ways, [&](uint32_t way) { return loop_.Contains(way); }) < 2) return;
    std::set<uint32_t> seen{plan_.structure.rejoin[branch]};
    for (std::vector<uint32_t> left(ways.begin(), ways.end()); !left.empty(); ++work_) {
      const uint32_t index = left.back();
      left.pop_back();
      if (!loop_.Contains(index) || !seen.insert(index).second) continue;
      State& state = states_[index];
      if (state.control < condition && state.visited) pending_.insert(index);
      state.control = std::max(state.control, condition);
      const auto& after = program_.segments[index].successors;
      left.insert(left.end(), after.begin(), after.end());
    }
  }

  const Plan& plan_;
  const Program& program_;
  const Loop& loop_;
  const Effects& effects_;
  Outlook& out_;
  std::map<uint32_t, State> states_;  // By segment.
  std::set<uint32_t> pending_;
  uint64_t work_ = 0;
};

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

const Outlook& Plan::OutlookOf(uint32_t loop, const std::vector<Slot>& moving) {
  LoopPlan& plan = LoopAt(loop);
  const auto [entry, is_new] = plan.outlooks.try_emplace(moving);
  if (is_new) {
    work_ += CourseFinder(*this, structure.loops[loop], plan.effects, entry->second).Find(moving);
  }
  return entry->second;
}

}  // namespace warpline::emulate
