#include "emulate/analyze/slice.h"

#include <algorithm>
#include <map>
#include <utility>

namespace warpline::emulate {
namespace {

// Whether a result of `instruction` is in `needed`. Those that it surely writes are taken out.
bool Supplies(const Instruction& instruction, SlotSet& needed) {
  bool supplies = false;
  ForEachResult(instruction, [&](Slot slot) {
    supplies |= needed[slot];
    if (instruction.guard.always()) needed.reset(slot);
  });
  return supplies;
}

void NeedPredicates(const Instruction& instruction, SlotSet& needed) {
  for (const Predicate& predicate : instruction.predicates) needed.set(predicate.slot);
  if (instruction.op != Op::kPackPredicates) return;
  const bool uniform = IsUniform(instruction.result.slot);
  for (Slot bit = 0; bit < 7; ++bit) {
    if ((instruction.sources[1].value >> bit & 1) == 0) continue;
    needed.set((uniform ? kFirstUniformPredicate : kFirstPredicate) + bit);
  }
}

void NeedSources(const Instruction& instruction, SlotSet& needed) {
  if (instruction.op == Op::kOpaque || instruction.op == Op::kUnknown) return;
  for (const Operand& source : instruction.sources) {
    ForEachSlot(source, [&](Slot slot) { needed.set(slot); });
  }
  NeedPredicates(instruction, needed);
}

// Finds what is needed where, by going backwards through the program until nothing changes.
class Slicer {
 public:
  Slicer(const symbolize::KernelImage& image, const Program& program, const Pointers& pointers,
         const SliceOptions& options)
      : image_(image),
        program_(program),
        pointers_(pointers),
        options_(options),
        follows_branch_(program.segments.size()),
        needed_after_(program.segments.size()) {
    slice_.follows_data = options.follows_data;
    slice_.counts_accesses = options.counts_accesses;
    slice_.work.resize(program.instructions.size());
    slice_.needed_on_entry.resize(program.segments.size());
    for (const Instruction& each : program.instructions) {
      if (each.result.slot == kStackPointer) ++stack_pointer_writes_;
    }
  }

  Slice Find() && {
    // Each pass can find that more stores, or a slow path, are needed.
    do {
      grew_ = false;
      ListSegments();
      Propagate();
      FollowSlowPaths();
    } while (grew_);
    ListSteps();
    return std::move(slice_);
  }

 private:
  bool Assumes(uint32_t index) const {
    return program_.segments[index].usual != kNowhere && !follows_branch_[index];
  }

  // Finds the segments that can run, and for each those that it needs values for.
  void ListSegments() {
    before_.assign(program_.segments.size(), {});
    runs_.assign(program_.segments.size(), false);
    for (std::vector<uint32_t> pending{0}; !pending.empty();) {
      const uint32_t index = pending.back();
      pending.pop_back();
      if (runs_[index]) continue;
      runs_[index] = true;
      const auto link = [&](uint32_t after) {
        before_[after].push_back(index);
        pending.push_back(after);
      };
      const Segment& segment = program_.segments[index];
      if (Assumes(index)) {
        link(segment.usual);
        continue;
      }
      if (segment.callee != kNowhere) link(segment.callee);
      for (const uint32_t after : segment.successors) link(after);
    }
    std::map<uint32_t, std::vector<uint32_t>> returns_of;
    for (uint32_t i = 0; i < runs_.size(); ++i) {
      const Segment& call = program_.segments[i];
      if (!runs_[i] || call.callee == kNowhere || call.next == kNowhere || Assumes(i)) continue;
      const auto [entry, is_new] = returns_of.try_emplace(call.callee);
      if (is_new) entry->second = ReturnsOf(call.callee);
      before_[call.next].insert(before_[call.next].end(), entry->second.begin(),
                                entry->second.end());
    }
  }

  std::vector<uint32_t> ReturnsOf(uint32_t routine) const {
    std::set<uint32_t> seen;
    std::vector<uint32_t> returns;
    for (std::vector<uint32_t> pending{routine}; !pending.empty();) {
      const uint32_t index = pending.back();
      pending.pop_back();
      if (!runs_[index] || !seen.insert(index).second) continue;
      const Segment& segment = program_.segments[index];
      if (program_.Last(segment).op == Op::kReturn) returns.push_back(index);
      pending.insert(pending.end(), segment.successors.begin(), segment.successors.end());
    }
    return returns;
  }

  void Propagate() {
    std::set<uint32_t, std::greater<>> pending;
    for (uint32_t i = 0; i < runs_.size(); ++i) {
      if (runs_[i]) pending.insert(pending.begin(), i);
    }
    while (!pending.empty()) {
      const uint32_t index = pending.extract(pending.begin()).value();
      SlotSet needed = needed_after_[index];
      const Segment& segment = program_.segments[index];
      for (uint32_t i = segment.end; i-- > segment.begin;) {
        slice_.work[i] = program_.instructions[i].is_control() ? StepBackOverControl(index, needed)
                                                               : StepBack(i, needed);
      }
      slice_.needed_on_entry[index] = needed.reset(kTrue);
      for (const uint32_t before : before_[index]) {
        if ((needed & ~needed_after_[before]).none()) continue;
        needed_after_[before] |= needed;
        pending.insert(before);
      }
    }
  }

  uint8_t StepBackOverControl(uint32_t index, SlotSet& needed) const {
    const Segment& segment = program_.segments[index];
    const Instruction& last = program_.Last(segment);
    if (Assumes(index)) return Slice::kAssumes;
    Supplies(last, needed);
    if (last.op == Op::kCall && segment.callee == kNowhere && last.guard.always()) {
      needed &= ~ReturnedSlots();
    }
    needed.set(last.guard.slot);
    NeedSources(last, needed);
    NeedMbarrier(last, needed);
    return Slice::kComputes;
  }

  bool FindsMbarrierOf(const Instruction& instruction) const {
    return options_.for_study && instruction.mbarrier_use != MbarrierUse::kNone;
  }

  void NeedMbarrier(const Instruction& instruction, SlotSet& needed) const {
    if (!FindsMbarrierOf(instruction)) return;
    ForEachSlot(instruction.mbarrier, [&](Slot slot) { needed.set(slot); });
  }

  uint8_t StepBack(uint32_t index, SlotSet& needed) {
    const Instruction& instruction = program_.instructions[index];
    bool computes = Supplies(instruction, needed);
    uint8_t work = instruction.guard.always() ? 0 : Slice::kCountsGuard;
    needed.set(instruction.guard.slot);
    NeedMbarrier(instruction, needed);
    const auto need = [&](Slot slot) { needed.set(slot); };
    if (instruction.accesses_memory()) {
      if (computes && instruction.op != Op::kAtomic) NoteLoad(index);
      if (Writes(instruction) && IsReadBack(index)) {
        computes = true;
        if (instruction.op == Op::kAsyncCopy) NoteLoad(index);
      }
      if (!computes && !options_.counts_accesses) return work;
      // A tensor map may lie in device memory.
      if (instruction.op == Op::kTensorCopy && options_.follows_data) {
        slice_.read_pointers |= pointers_.accessed[index];
      }
      // A bulk copy costs the same at any address, so only a study needs that.
      if (instruction.op != Op::kBulkCopy || options_.for_study) {
        ForEachSlot(instruction.address, need);
      }
      ForEachSlot(instruction.shared_address, need);
      NeedPredicates(instruction, needed);
      if (instruction.op == Op::kBulkCopy) NeedSources(instruction, needed);
    } else if (instruction.op == Op::kQuerySpace && computes) {
      ForEachSlot(instruction.address, need);
    }
    if (!computes) return work;
    if (program_.tests_ordinary[index] && !IsNeeded(instruction.sources[0], needed) &&
        !TestsConstant(index)) {
      NeedPredicates(instruction, needed);
      return work | Slice::kComputes | Slice::kAssumes;
    }
    NeedSources(instruction, needed);
    NoteConstants(instruction);
    return work | Slice::kComputes;
  }

  static bool IsNeeded(const Operand& operand, const SlotSet& needed) {
    return operand.kind != Operand::Kind::kRegister || operand.slot == kZero ||
           needed[operand.slot];
  }

  // Whether the first source was loaded from a constant bank not long before, as an argument is.
  bool TestsConstant(uint32_t index) const {
    constexpr uint32_t kFurthest = 256;
    Slot slot = program_.instructions[index].sources[0].slot;
    for (uint32_t i = index; i-- > 0 && index - i < kFurthest && slot != kZero;) {
      const Instruction& each = program_.instructions[i];
      bool writes = false;
      ForEachResult(each, [&](Slot result) { writes |= result == slot; });
      if (!writes) continue;
      const bool moves_third = each.op == Op::kMultiplyAdd && each.sources[0].slot == kZero;
      if (!each.guard.always() || (each.op != Op::kMove && !moves_third)) return false;
      const Operand& source = each.sources[moves_third ? 2 : 0];
      if (source.kind == Operand::Kind::kConstant) return source.bank == 0;
      slot = source.slot;
    }
    return false;
  }

  // The offset of a local access in the stack frame, if that is the same each time.
  std::optional<int32_t> FixedOffset(const Instruction& access) const {
    constexpr size_t kWritesOfOneFrame = 2;  // One loads the stack pointer, and one lowers it.
    const bool fixed = access.space == Space::kLocal && access.address.base == kStackPointer &&
                       access.address.uniform == kZero &&
                       stack_pointer_writes_ <= kWritesOfOneFrame;
    return fixed ? std::optional(access.address.offset) : std::nullopt;
  }

  void Raise(bool& flag) { grew_ |= !std::exchange(flag, true); }

  void NoteLoad(uint32_t index) {
    const Instruction& load = program_.instructions[index];
    const Pointers::Set through = pointers_.accessed[index];
    if (const std::optional<int32_t> offset = FixedOffset(load)) {
      for (int32_t byte = 0; byte < load.bytes; byte += 4) {
        grew_ |= read_frame_words_.insert((*offset + byte) / 4).second;
      }
    } else if (MayAccess(Space::kLocal, load, through)) {
      Raise(reads_any_local_);
    }
    if (!options_.follows_data || load.is_volatile) return;
    if (MayAccess(Space::kShared, load, through) && !program_.has_partial_barriers) {
      Raise(slice_.reads_shared);
    }
    if (!MayAccess(Space::kGlobal, load, through)) return;
    slice_.reads_global = true;
    slice_.read_pointers |= through;
    if (load.read_only) return;
    if (through == 0) Raise(reads_through_loaded_pointer_);
    Pointers::Set same = through;
    for (const Pointers::Set aliases : options_.aliases)
      same |= (aliases & through) != 0 ? aliases : 0;
    grew_ |= (same & ~writable_pointers_) != 0;
    writable_pointers_ |= same;
  }

  // Whether what the instruction writes may be loaded by one that is needed.
  bool IsReadBack(uint32_t index) {
    const Instruction& store = program_.instructions[index];
    const Pointers::Set through = pointers_.accessed[index];
    if (store.op == Op::kAsyncCopy) return slice_.reads_shared;
    if (const std::optional<int32_t> offset = FixedOffset(store)) {
      const auto first = read_frame_words_.lower_bound(*offset / 4);
      return reads_any_local_ ||
             (first != read_frame_words_.end() && *first * 4 < *offset + store.bytes);
    }
    if (MayAccess(Space::kGlobal, store, through) &&
        (through != 0 ? (through & writable_pointers_) != 0 : reads_through_loaded_pointer_)) {
      return slice_.reads_own_writes = true;
    }
    return (MayAccess(Space::kShared, store, through) && slice_.reads_shared) ||
           (MayAccess(Space::kLocal, store, through) &&
            (reads_any_local_ || !read_frame_words_.empty()));
  }

  void NoteConstants(const Instruction& instruction) {
    for (const Operand& source : instruction.sources) {
      if (source.kind != Operand::Kind::kConstant || source.bank != 3) continue;
      for (uint32_t i = 0; i < image_.variables.size(); ++i) {
        const symbolize::KernelImage::Variable& variable = image_.variables[i];
        if (!variable.constant_offset) continue;
        // With an index, the variable's own offset may be in the register.
        if (source.slot != kZero || source.value - *variable.constant_offset < variable.bytes) {
          slice_.read_constants.insert(i);
        }
      }
    }
  }

  // The fast path gives a wrong value for an unusual number, such as the root of 0. So where that
  // value is needed, the branch is too. A fast path has a special function next to its branch.
  void FollowSlowPaths() {
    constexpr uint32_t kReach = 24;
    // Work on doubles is padded with NOPs on some GPUs, and integers are never divided that way.
    constexpr uint32_t kReachOfDoubles = 96;
    for (uint32_t index = 0; index < runs_.size(); ++index) {
      const Segment& segment = program_.segments[index];
      if (!runs_[index] || !Assumes(index) || segment.successors.size() < 2) continue;
      const Segment& usual = program_.segments[segment.usual];
      const auto computes = [&](uint32_t at, uint32_t distance) {
        const Instruction& each = program_.instructions[at];
        const bool of_double =
            each.mode == kReciprocalOfDouble || each.mode == kReciprocalRootOfDouble;
        return each.op == Op::kSpecialFunction && (slice_.work[at] & Slice::kComputes) != 0 &&
               (of_double || distance < kReach);
      };
      for (uint32_t i = 0; i < kReachOfDoubles; ++i) {
        if ((i < segment.end && computes(segment.end - 1 - i, i)) ||
            (usual.begin + i < usual.end && computes(usual.begin + i, i))) {
          grew_ = follows_branch_[index] = true;
        }
      }
    }
  }

  void ListSteps() {
    slice_.steps.resize(program_.segments.size());
    for (uint32_t index = 0; index < runs_.size(); ++index) {
      const Segment& segment = program_.segments[index];
      for (uint32_t i = segment.begin; runs_[index] && i < segment.end; ++i) {
        const Instruction& each = program_.instructions[i];
        const bool acts = (each.accesses_memory() && options_.counts_accesses) ||
                          each.op == Op::kFence || each.op == Op::kUnknown || FindsMbarrierOf(each);
        if (!each.is_control() && (acts || slice_.work[i] != 0)) slice_.steps[index].push_back(i);
      }
    }
  }

  const symbolize::KernelImage& image_;
  const Program& program_;
  const Pointers& pointers_;
  const SliceOptions& options_;
  Slice slice_;
  bool grew_ = false;

  std::vector<bool> follows_branch_;  // By segment, as are the next three.
  std::vector<SlotSet> needed_after_;
  std::vector<bool> runs_;
  std::vector<std::vector<uint32_t>> before_;

  size_t stack_pointer_writes_ = 0;
  std::set<int32_t> read_frame_words_;
  bool reads_any_local_ = false;
  bool reads_through_loaded_pointer_ = false;
  Pointers::Set writable_pointers_ = 0;  // Those that are read, and not as read-only data.
};

// Whether a loop's end can still be foreseen if it depends on this instruction.
bool IsForeseeable(const Instruction& instruction) {
  bool gives_predicate = false;
  ForEachResult(instruction, [&](Slot slot) { gives_predicate |= slot >= kFirstPredicate; });
  switch (instruction.op) {
    case Op::kCompare:
    case Op::kPredicateLogic:
    case Op::kPackPredicates:
    case Op::kUnpackPredicates:
    case Op::kAdd:  // These give carries.
    case Op::kShiftAdd:
    case Op::kMultiplyAdd:
    case Op::kSpecialRegister:
    case Op::kToUniform:
      return true;
    case Op::kMove:
      return instruction.sources[0].bank == 0 || instruction.sources[0].slot == kZero;
    default:
      return instruction.op > Op::kMove && instruction.op < Op::kFloatAdd && !gives_predicate;
  }
}

}  // namespace

SlotSet SourcesOf(const Instruction& instruction) {
  SlotSet sources;
  NeedSources(instruction, sources);
  return sources;
}

bool MayAccess(Space space, const Instruction& instruction, Pointers::Set pointers) {
  if (instruction.op == Op::kBulkCopy || instruction.op == Op::kTensorCopy) {
    return space == (instruction.read_only ? Space::kShared : Space::kGlobal);
  }
  if (instruction.space != Space::kGeneric) return instruction.space == space;
  return space == Space::kGlobal || pointers == 0 || (pointers & Pointers::kOnChip) != 0;
}

bool Writes(const Instruction& instruction) {
  return instruction.accesses_memory() && instruction.op != Op::kLoad &&
         instruction.op != Op::kMatrixLoad;
}

bool WritesGlobal(const Instruction& instruction) {
  const bool copies = instruction.op == Op::kBulkCopy || instruction.op == Op::kTensorCopy;
  return copies ? !instruction.read_only : Writes(instruction) && instruction.op != Op::kAsyncCopy;
}

Slice FindSlice(const symbolize::KernelImage& image, const Program& program,
                const Pointers& pointers, const SliceOptions& options) {
  return Slicer(image, program, pointers, options).Find();
}

std::optional<std::set<uint32_t>> FindExitTests(const Program& program, const Slice& slice,
                                                const Loop& loop) {
  std::set<uint32_t> tests;
  std::map<uint32_t, SlotSet> needed_after;
  std::set<uint32_t, std::greater<>> pending(loop.segments.begin(), loop.segments.end());
  while (!pending.empty()) {
    const uint32_t index = pending.extract(pending.begin()).value();
    const Segment& segment = program.segments[index];
    SlotSet needed = needed_after[index];
    const auto inside = [&](uint32_t after) { return loop.Contains(after); };
    if ((segment.leaves || !std::ranges::all_of(segment.successors, inside)) &&
        (slice.work[segment.end - 1] & Slice::kAssumes) == 0) {
      needed.set(program.Last(segment).guard.slot);
      NeedSources(program.Last(segment), needed);
    }
    for (uint32_t i = segment.end; i-- > segment.begin;) {
      const Instruction& each = program.instructions[i];
      if (!Supplies(each, needed)) continue;
      if (!IsForeseeable(each)) return std::nullopt;
      if (each.op == Op::kCompare) tests.insert(i);
      needed.set(each.guard.slot);
      NeedSources(each, needed);
    }
    for (const uint32_t before : segment.predecessors) {
      if (!inside(before) || (needed & ~needed_after[before]).none()) continue;
      needed_after[before] |= needed;
      pending.insert(before);
    }
  }
  return tests;
}

}  // namespace warpline::emulate
