#include "emulate/analyze/program.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "emulate/analyze/assumptions.h"
#include "emulate/analyze/link.h"

namespace warpline::emulate {
namespace {

bool HasTarget(const Instruction& instruction) {
  return (instruction.op == Op::kBranch || instruction.op == Op::kCall) && instruction.target >= 0;
}

bool FallsThrough(const Instruction& last) {
  const bool jumps = last.op == Op::kBranch
                         ? last.mode <= kIfAnyLane
                         : last.op == Op::kIndirectBranch || last.op == Op::kReturn ||
                               last.op == Op::kExit || last.op == Op::kTrap;
  return !jumps || !last.guard.always() || !last.predicates[0].always() ||
         !last.predicates[1].always();
}

// Gives the segment of each instruction.
std::vector<uint32_t> CutIntoSegments(const LinkedCode& code, std::vector<Segment>& segments) {
  const size_t count = code.instructions.size();
  std::vector<bool> begins(count + 1);
  for (const uint32_t begin : code.function_begins) begins[begin] = true;
  for (const auto& [begin, is_slow] : code.routines) begins[begin] = true;
  for (const auto& [from, to] : code.indirect_targets) begins[to] = true;
  for (size_t i = 0; i < count; ++i) {
    const Instruction& each = code.instructions[i];
    if (each.is_control()) begins[i + 1] = true;
    if (HasTarget(each)) begins[each.target] = true;
  }
  std::vector<uint32_t> segment_of(count);
  for (uint32_t i = 0; i < count; ++i) {
    if (begins[i]) segments.push_back({.begin = i});
    segments.back().end = i + 1;
    segment_of[i] = segments.size() - 1;
  }
  return segment_of;
}

void Connect(const LinkedCode& code, const std::vector<uint32_t>& segment_of,
             std::vector<Segment>& segments) {
  for (uint32_t i = 0; i < segments.size(); ++i) {
    Segment& segment = segments[i];
    const Instruction& last = code.instructions[segment.end - 1];
    const auto add = [&](uint32_t successor) {
      if (std::ranges::find(segment.successors, successor) != segment.successors.end()) return;
      segment.successors.push_back(successor);
      segments[successor].predecessors.push_back(i);
    };
    if (FallsThrough(last) && i + 1 < segments.size()) add(segment.next = i + 1);
    if (last.op == Op::kBranch) add(segment.target = segment_of[last.target]);
    if (last.op == Op::kCall && HasTarget(last)) segment.callee = segment_of[last.target];
    segment.calls_unknown_code = last.op == Op::kCall && last.target == kUnknownTarget;
    const auto [first, end] = code.indirect_targets.equal_range(segment.end - 1);
    for (auto jump = first; jump != end; ++jump) add(segment_of[jump->second]);
    segment.leaves = last.op == Op::kExit || last.op == Op::kReturn ||
                     last.op == Op::kUnknownControl || segment.successors.empty();
  }
}

// A call may end the thread if the callee can.
void NoteCallsThatLeave(Program& program) {
  std::vector<uint32_t> pending;
  std::vector<std::vector<uint32_t>> callers(program.segments.size());
  for (uint32_t i = 0; i < program.segments.size(); ++i) {
    const Segment& segment = program.segments[i];
    if (program.Last(segment).op == Op::kExit) pending.push_back(i);
    if (segment.callee != kNowhere) callers[segment.callee].push_back(i);
  }
  std::vector<bool> can_exit(program.segments.size());
  while (!pending.empty()) {
    const uint32_t index = pending.back();
    pending.pop_back();
    if (can_exit[index]) continue;
    can_exit[index] = true;
    const auto& before = program.segments[index].predecessors;
    pending.insert(pending.end(), before.begin(), before.end());
    for (const uint32_t caller : callers[index]) {
      program.segments[caller].leaves = true;
      pending.push_back(caller);
    }
  }
}

}  // namespace

std::pair<uint32_t, uint32_t> Program::Locate(uint32_t instruction) const {
  const auto after = std::ranges::upper_bound(function_begins, instruction);
  return {after - function_begins.begin() - 1,
          (instruction - after[-1]) * symbolize::kInstructionBytes};
}

SlotSet ReturnedSlots() {
  constexpr Slot kFirst = 4;
  constexpr Slot kLast = 15;
  SlotSet slots;
  for (Slot slot = kFirst; slot <= kLast; ++slot) slots.set(slot);
  return slots;
}

Program BuildProgram(const symbolize::KernelImage& image) {
  LinkedCode code = Link(image);
  Program program;
  const std::vector<uint32_t> segment_of = CutIntoSegments(code, program.segments);
  Connect(code, segment_of, program.segments);
  program.instructions = std::move(code.instructions);
  program.function_begins = std::move(code.function_begins);
  std::set<uint32_t> slow_paths;
  for (const auto& [begin, is_slow] : code.routines) {
    program.routines.push_back(segment_of[begin]);
    if (is_slow) slow_paths.insert(segment_of[begin]);
  }
  AssumeNoTrouble(slow_paths, program);
  AssumeFirstInCluster(program);
  NoteCallsThatLeave(program);
  for (const uint32_t index : Reach(program, {0})) {
    Segment& segment = program.segments[index];
    segment.reachable = true;
    program.has_partial_barriers |= program.Last(segment).op == Op::kPartialBarrier;
  }
  return program;
}

std::vector<uint32_t> Reach(const Program& program, std::vector<uint32_t> starts, uint32_t stop) {
  absl::flat_hash_set<uint32_t> seen{stop, kNowhere};
  std::vector<uint32_t> reached;
  bool all_routines = false;
  while (!starts.empty()) {
    const uint32_t index = starts.back();
    starts.pop_back();
    if (!seen.insert(index).second) continue;
    reached.push_back(index);
    const Segment& segment = program.segments[index];
    starts.insert(starts.end(), segment.successors.begin(), segment.successors.end());
    starts.push_back(segment.callee);
    if (segment.calls_unknown_code && !std::exchange(all_routines, true)) {
      starts.insert(starts.end(), program.routines.begin(), program.routines.end());
    }
  }
  std::ranges::sort(reached);
  return reached;
}

}  // namespace warpline::emulate
