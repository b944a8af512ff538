#include "emulate/analyze/assumptions.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace warpline::emulate {
namespace {

bool TestsOrdinary(const Instruction& test) {
  const Operand& limit = test.sources[1];
  if (limit.kind != Operand::Kind::kImmediate) return false;
  constexpr uint32_t kInfinity = 0x7f800000;
  if (test.op == Op::kCompare) {  // Of the bits of a logarithm's argument.
    const uint64_t least = limit.value + (test.mode == kGreater ? 1 : 0);
    return test.type == Type::kU32 && least == kInfinity && (test.mode & ~kEqual) == kGreater;
  }
  if (test.op != Op::kFloatCompare) return false;
  const bool of_size = test.sources[0].absolute;
  if (test.type == Type::kF64) {
    const auto value = std::bit_cast<double>(limit.value);
    return of_size && (value == 0x1p31 || value > 0x1p1023);  // In sin and cos.
  }
  switch (limit.value) {
    case 0x00800000:  // The least normal number.
    case 0xc2fc0000:  // -126, below which exp2 gives less than that.
      return test.mode == (kGreater | kEqual | kUnordered);
    case 0x7e800000:  // 2^126, above which a reciprocal does.
    case 0x47ce4780:  // 105615, above which sin and cos reduce their argument slowly.
    case 0x4086232b:  // The upper word of 708.4, above which exp overflows a double.
    case kInfinity:
      return of_size;
    default:
      return false;
  }
}

bool IsUnconditional(const Instruction& instruction) {
  return instruction.guard.always() && instruction.predicates[0].always();
}

// The segments from which every path ends in a trap.
std::vector<bool> FindDoomed(const Program& program) {
  std::vector<bool> doomed(program.segments.size());
  std::vector<uint32_t> pending;
  for (uint32_t i = 0; i < doomed.size(); ++i) {
    const Instruction& last = program.Last(program.segments[i]);
    if (last.op == Op::kTrap && IsUnconditional(last)) pending.push_back(i);
  }
  std::vector<std::vector<uint32_t>> callers(doomed.size());
  for (uint32_t i = 0; i < doomed.size(); ++i) {
    const Segment& segment = program.segments[i];
    if (segment.callee != kNowhere && IsUnconditional(program.Last(segment))) {
      callers[segment.callee].push_back(i);
    }
  }
  while (!pending.empty()) {
    const uint32_t index = pending.back();
    pending.pop_back();
    if (doomed[index]) continue;
    doomed[index] = true;
    pending.insert(pending.end(), callers[index].begin(), callers[index].end());
    for (const uint32_t before : program.segments[index].predecessors) {
      const Segment& segment = program.segments[before];
      if (!segment.leaves &&
          std::ranges::all_of(segment.successors, [&](uint32_t each) { return doomed[each]; })) {
        pending.push_back(before);
      }
    }
  }
  return doomed;
}

bool CallsSlowPath(const Program& program, const std::set<uint32_t>& slow_paths, uint32_t index) {
  constexpr uint32_t kLongestPreamble = 16;  // The moves that pass the arguments.
  const Segment& segment = program.segments[index];
  return slow_paths.contains(segment.callee) && segment.end - segment.begin <= kLongestPreamble;
}

// Whether `use` puts the rank in `slot` into the top byte of a shared address.
bool MakesSharedAddress(const Instruction& use, Slot slot) {
  if (use.op == Op::kShiftAdd) return use.sources[0].slot == slot && use.mode == 24 && !use.high;
  return use.op == Op::kPermute &&
         (use.sources[1].value == 0x654 || use.sources[1].value == 0x4210);
}

struct RankUses {
  bool in_addresses = false;
  bool elsewhere = false;
};

// How the code that follows instruction `read` uses its result.
RankUses FindRankUses(const Program& program, size_t read) {
  constexpr size_t kFurthest = 256;
  SlotSet holders;  // The result's register, and its copies.
  ForEachResult(program.instructions[read], [&](Slot slot) { holders.set(slot); });
  RankUses uses;
  const size_t end = std::min(program.instructions.size(), read + kFurthest);
  for (size_t i = read + 1; i < end && holders.any(); ++i) {
    const Instruction& each = program.instructions[i];
    const bool is_move =
        each.op == Op::kMove || (each.op == Op::kMultiplyAdd && each.sources[0].slot == kZero);
    bool copies = false;
    for (const Operand& source : each.sources) {
      if (!holders[source.slot]) continue;
      copies = is_move;
      if (copies) continue;
      (MakesSharedAddress(each, source.slot) ? uses.in_addresses : uses.elsewhere) = true;
    }
    ForEachResult(each, [&](Slot slot) { holders[slot] = copies; });
  }
  return uses;
}

}  // namespace

void AssumeNoTrouble(const std::set<uint32_t>& slow_paths, Program& program) {
  program.tests_ordinary.reserve(program.instructions.size());
  for (const Instruction& each : program.instructions) {
    program.tests_ordinary.push_back(TestsOrdinary(each));
  }
  const std::vector<bool> doomed = FindDoomed(program);
  for (uint32_t i = 0; i < program.segments.size(); ++i) {
    Segment& segment = program.segments[i];
    const Instruction& last = program.Last(segment);
    const bool traps =
        last.op == Op::kTrap || (segment.callee != kNowhere && doomed[segment.callee]);
    if (traps && !IsUnconditional(last)) segment.usual = segment.next;
    if (last.op != Op::kBranch || segment.successors.size() != 2) continue;
    for (const auto& [unusual, usual] :
         {std::pair(segment.target, segment.next), std::pair(segment.next, segment.target)}) {
      if (doomed[unusual] && !doomed[usual]) {
        segment.usual = usual;
        segment.successors = {usual};
        auto& before = program.segments[unusual].predecessors;
        before.erase(std::find(before.begin(), before.end(), i));
        break;
      }
      if (CallsSlowPath(program, slow_paths, unusual)) segment.usual = usual;
    }
  }
}

void AssumeFirstInCluster(Program& program) {
  constexpr uint8_t kRankInCluster = 136;
  const bool uses_clusters = std::ranges::any_of(program.instructions, [](const Instruction& each) {
    return each.op == Op::kPartialBarrier && each.mode == kClusterBarrier;
  });
  for (size_t i = 0; i < program.instructions.size(); ++i) {
    Instruction& each = program.instructions[i];
    if (each.op != Op::kSpecialRegister || each.mode != kRankInCluster) continue;
    // The compiler also compares the rank with an address's top byte, before a bulk copy.
    const auto [in_addresses, elsewhere] = FindRankUses(program, i);
    if (uses_clusters ? elsewhere || !in_addresses : elsewhere && !in_addresses) continue;
    each.op = Op::kMove;
    each.sources[0] = {.kind = Operand::Kind::kImmediate};
  }
}

}  // namespace warpline::emulate
