#include "emulate/analyze/pointers.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "emulate/address_map.h"

namespace warpline::emulate {
namespace {

using Set = Pointers::Set;

// The sources through which an instruction passes a pointer on to its result, as a mask.
uint32_t CarryingSources(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::kMove:
    case Op::kToUniform:
    case Op::kShuffle:
      return 0b001;
    case Op::kAdd:
    case Op::kSelect:
    case Op::kFloatSelect:
    case Op::kLogic:
    case Op::kMinMax:
      return 0b111;
    case Op::kShiftAdd:
      return 0b010;
    case Op::kMultiplyAdd: {
      const Operand& factor = instruction.sources[1];
      return factor.kind == Operand::Kind::kImmediate && factor.value == 1 ? 0b101 : 0b100;
    }
    default:
      return 0;
  }
}

// Whether it gives the upper word of the generic addresses of shared or local memory.
bool ReadsWindow(const Instruction& instruction) {
  constexpr uint8_t kLocalWindowRegister = 46;
  constexpr uint8_t kSharedWindowRegister = 47;
  return instruction.op == Op::kSpecialRegister &&
         (instruction.mode == kLocalWindowRegister || instruction.mode == kSharedWindowRegister);
}

class Tracer {
 public:
  Tracer(const symbolize::KernelImage& image, const Program& program)
      : image_(image), program_(program), entering_(program.segments.size()) {
    out_.accessed.resize(program.instructions.size());
  }

  Pointers Trace() && {
    std::map<uint32_t, std::vector<uint32_t>> returns_to;
    for (const uint32_t routine : program_.routines) NoteReturns(routine, returns_to);
    entering_[0].emplace();
    pending_.insert(0);
    while (!pending_.empty()) {
      const uint32_t index = pending_.extract(pending_.begin()).value();
      const Segment& segment = program_.segments[index];
      held_.fill(0);
      for (const auto& [slot, set] : entering_[index].value_or(State())) held_[slot] = set;
      for (uint32_t i = segment.begin; i < segment.end; ++i) Step(index, i);
      for (const uint32_t after : segment.successors) PassOn(after);
      if (segment.callee != kNowhere) PassOn(segment.callee);
      if (const auto found = returns_to.find(index); found != returns_to.end()) {
        for (const uint32_t after : found->second) PassOn(after);
      }
    }
    std::ranges::replace(out_.accessed, Pointers::kOnChip, Set{0});
    return std::move(out_);
  }

 private:
  using State = std::vector<std::pair<Slot, Set>>;

  // A routine may return any pointer that it was given, or that it made from a variable.
  void NoteReturns(uint32_t routine, std::map<uint32_t, std::vector<uint32_t>>& returns_to) const {
    constexpr size_t kMaxCallers = 16;  // A routine with more is one such as a division.
    std::vector<uint32_t> after_calls;
    for (const Segment& each : program_.segments) {
      if (each.callee == routine && each.next != kNowhere) after_calls.push_back(each.next);
    }
    if (after_calls.size() > kMaxCallers) return;
    const auto next = std::ranges::upper_bound(program_.routines, routine);
    const uint32_t end = next == program_.routines.end() ? program_.segments.size() : *next;
    for (uint32_t i = routine; i < end; ++i) {
      if (program_.Last(program_.segments[i]).op == Op::kReturn) returns_to[i] = after_calls;
    }
  }

  void PassOn(uint32_t segment) {
    std::optional<State>& state = entering_[segment];
    bool grew = !state;
    auto merged = held_;
    size_t before = 0;
    for (const auto& [slot, set] : state.value_or(State())) {
      grew |= (merged[slot] & ~set) != 0;
      merged[slot] |= set;
      ++before;
    }
    State now;
    for (Slot slot = 0; slot < kFirstBarrier; ++slot) {
      if (merged[slot] != 0) now.emplace_back(slot, merged[slot]);
    }
    if (grew || now.size() > before) pending_.insert(segment);
    state = std::move(now);
  }

  Set BitOf(Pointers::Source source) {
    constexpr size_t kBits = 63;  // The last one is kOnChip.
    const auto [entry, is_new] = bits_.try_emplace(source, std::min(bits_.size(), kBits - 1));
    if (is_new) {
      out_.sources.resize(entry->second + 1);
      out_.sources.back().push_back(source);
    }
    return Set{1} << entry->second;
  }

  Set InArguments(uint64_t offset, bool indexed) {
    Set set = 0;
    for (const symbolize::Parameter& parameter : image_.parameters) {
      // An index could lead anywhere in an array, or from the start of the arguments to any array.
      const bool inside = offset - parameter.offset < parameter.bytes;
      if (parameter.bytes < 8 || !(inside || (indexed && parameter.bytes > 8 && offset < 8))) {
        continue;
      }
      if (!indexed)
        return offset % 8 == 4 ? BitOf({.index = static_cast<uint32_t>(offset - 4)}) : 0;
      for (uint32_t at = (parameter.offset + 7) / 8 * 8;
           at + 8 <= parameter.offset + parameter.bytes; at += 8) {
        set |= BitOf({.index = at});
      }
    }
    return set;
  }

  Set In(const Operand& operand, uint32_t word) {
    if (operand.kind == Operand::Kind::kRegister) {
      return operand.slot == kZero || operand.slot >= kFirstBarrier ? 0
                                                                    : held_[operand.slot + word];
    }
    if (operand.kind != Operand::Kind::kConstant) return 0;
    const uint64_t offset = operand.value + 4 * word;
    const bool indexed = operand.slot != kZero;
    if (operand.bank == 0) {
      const DriverConstants driver = DriverConstantsOf(image_.sm_version);
      if (!indexed && (offset == driver.local_window + 4 ||
                       (driver.shared_window != 0 && offset == driver.shared_window + 4))) {
        return Pointers::kOnChip;
      }
      if (indexed && (operand.words == 1 || word % 2 == 0)) return 0;
      const uint64_t first = image_.arguments_offset;
      return InArguments(indexed && offset < first ? 0 : offset - first, indexed);
    }
    std::optional<uint32_t> variable;
    if (operand.bank == kVariableAddressBank && offset % 8 == 4) variable = offset / 8;
    if (const auto found = image_.addresses.find(offset - 4);
        operand.bank == 4 && found != image_.addresses.end()) {
      variable = found->second.variable;
    }
    return variable ? BitOf({.is_variable = true, .index = *variable}) : 0;
  }

  void Step(uint32_t segment, uint32_t index) {
    const Instruction& instruction = program_.instructions[index];
    const bool is_local = instruction.space == Space::kLocal;
    if (instruction.accesses_memory() && !is_local && instruction.space != Space::kShared) {
      ForEachSlot(instruction.address, [&](Slot slot) { out_.accessed[index] |= held_[slot]; });
    }
    std::array<Set, 4> results{};
    const uint32_t words = std::min<uint32_t>(instruction.result.words, results.size());
    const uint32_t carrying = CarryingSources(instruction);
    for (uint32_t i = 0; i < instruction.sources.size(); ++i) {
      const Operand& source = instruction.sources[i];
      if ((carrying >> i & 1) == 0) continue;
      for (uint32_t word = 0; word < std::min<uint32_t>(words, source.words); ++word) {
        results[word] |= In(source, word);
      }
    }
    if (ReadsWindow(instruction)) results[0] = Pointers::kOnChip;
    if (is_local) FollowSpill(segment, instruction, results);
    const bool keeps = !instruction.guard.always();
    ForEachResult(instruction, [&](Slot slot) {
      if (slot >= kFirstBarrier) return;
      const auto word = static_cast<uint32_t>(slot - instruction.result.slot);
      held_[slot] = (keeps ? held_[slot] : 0) | (word < words ? results[word] : 0);
    });
  }

  // Each word of the stack frame holds whatever is ever spilled to it.
  void FollowSpill(uint32_t segment, const Instruction& access, std::array<Set, 4>& results) {
    for (uint32_t word = 0; word < access.bytes / 4U; ++word) {
      Spill& spill = spills_[access.address.offset + 4 * word];
      if (access.op == Op::kLoad) {
        spill.readers.insert(segment);
        results[word] = spill.set;
      } else if (const Set set = In(access.sources[0], word); (set & ~spill.set) != 0) {
        spill.set |= set;
        pending_.insert(spill.readers.begin(), spill.readers.end());
      }
    }
  }

  struct Spill {
    Set set = 0;
    std::set<uint32_t> readers;
  };

  const symbolize::KernelImage& image_;
  const Program& program_;
  Pointers out_;
  std::map<Pointers::Source, size_t> bits_;
  std::vector<std::optional<State>> entering_;
  std::set<uint32_t> pending_;
  std::map<uint32_t, Spill> spills_;
  std::array<Set, kFirstBarrier> held_{};
};

}  // namespace

std::vector<Pointers::Source> Pointers::SourcesIn(Set set) const {
  std::vector<Source> found;
  for (size_t bit = 0; bit < sources.size(); ++bit) {
    if ((set >> bit & 1) != 0) found.insert(found.end(), sources[bit].begin(), sources[bit].end());
  }
  std::ranges::sort(found);
  return found;
}

Pointers FindPointers(const symbolize::KernelImage& image, const Program& program) {
  return Tracer(image, program).Trace();
}

}  // namespace warpline::emulate
