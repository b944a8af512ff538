// Reads the sources of one instruction in one warp, and writes its results.
//
// A result is known in the lanes in which every source that was read so far is. So an operation is
// written as if all were known, and this class keeps track of what is not.

#ifndef WARPLINE_EMULATE_EXECUTE_OPERANDS_H_
#define WARPLINE_EMULATE_EXECUTE_OPERANDS_H_

#include <cstdint>

#include "emulate/decode/instruction.h"
#include "emulate/execute/constants.h"
#include "emulate/execute/registers.h"

namespace warpline::emulate {

struct Word {
  Lanes<uint32_t> values;
  KnownBytes known = KnownIn(kAllLanes);
};

class Operands {
 public:
  // `lanes` are those that run the instruction, which is number `index` of the program.
  Operands(const Instruction& instruction, uint32_t index, Mask lanes, Registers& registers,
           const Constants& constants)
      : instruction_(instruction),
        index_(index),
        lanes_(lanes),
        registers_(registers),
        constants_(constants) {}

  const Instruction& instruction() const { return instruction_; }
  Mask lanes() const { return lanes_; }
  Mask known() const { return known_; }
  // Of the first unknown value that was read.
  Origin origin() const { return origin_; }
  Origin Here(Cause cause) const { return {index_, cause}; }

  // These leave known() as it is, for operations whose result can be known without all sources.
  // None of the readers applies an operand's modifiers.
  Word Peek(const Operand& operand, uint32_t word = 0) {
    if (operand.kind == Operand::Kind::kConstant) return PeekConstant(operand, word, 4);
    if (operand.kind == Operand::Kind::kRegister && operand.slot != kZero) {
      const auto slot = static_cast<Slot>(operand.slot + word);
      NoteUnknown(Whole(registers_.known(slot)), registers_.origin(slot));
      return {registers_.values(slot), registers_.known(slot)};
    }
    Word immediate;
    immediate.values.fill(word < 2 ? operand.value >> 32 * word : 0);
    return immediate;
  }
  Word PeekConstant(const Operand& operand, uint32_t word, uint32_t bytes);
  Truth Peek(Predicate predicate) {
    const Truth truth = registers_.truth(predicate.slot);
    NoteUnknown(truth.known, registers_.origin(predicate.slot));
    return predicate.negated ? ~truth : truth;
  }

  Lanes<uint32_t> Read(const Operand& operand, uint32_t word = 0) {
    const Word read = Peek(operand, word);
    known_ &= Whole(read.known);
    return read.values;
  }
  // An operand of one word is extended with zeros.
  Lanes<uint64_t> ReadLong(const Operand& operand) {
    const Lanes<uint32_t> low = Read(operand);
    if (operand.words < 2) return Map([&](uint32_t lane) { return uint64_t{low[lane]}; });
    const Lanes<uint32_t> high = Read(operand, 1);
    return Map([&](uint32_t lane) { return uint64_t{high[lane]} << 32 | low[lane]; });
  }
  // The `bytes` bytes that begin at byte `first`, extended with zeros.
  Lanes<uint32_t> ReadNarrow(const Operand& operand, uint32_t first, uint32_t bytes);
  Mask Read(Predicate predicate) {
    const Truth truth = Peek(predicate);
    known_ &= truth.known;
    return truth.value;
  }
  Lanes<uint64_t> Read(const Address& address);

  // Results are unknown outside `known`, because of `why`.
  void Limit(Mask known, Origin why) {
    NoteUnknown(known, why);
    known_ &= known;
  }
  void NoteUnknown(Mask known, Origin why) {
    if (has_origin_ || (lanes_ & ~known) == 0) return;
    has_origin_ = true;
    origin_ = why;
  }

  // All sources must be read before the first result is written.
  void Write(Word word, uint32_t index = 0) {
    if (instruction_.result.slot == kZero) return;
    for (Mask& mask : word.known) mask &= known_;
    registers_.Write(instruction_.result.slot + index, lanes_, word.values, word.known, origin_);
  }
  void Write(const Lanes<uint32_t>& values) {
    registers_.Write(instruction_.result.slot, lanes_, values, KnownIn(known_), origin_);
  }
  void Write(const Lanes<uint64_t>& values) {
    for (uint32_t word = 0; word < instruction_.result.words; ++word) {
      Write(Word{Map([&](uint32_t lane) -> uint32_t { return values[lane] >> 32 * word; })}, word);
    }
  }
  bool WantsPredicate(size_t index) const { return instruction_.predicate_results[index] != kTrue; }
  void WritePredicate(size_t index, Mask value) { WritePredicate(index, Truth{value, known_}); }
  void WritePredicate(size_t index, Truth truth) {
    WriteSlot(instruction_.predicate_results[index], truth);
  }
  void WriteSlot(Slot slot, Truth truth) { registers_.Write(slot, lanes_, truth, origin_); }
  void ForgetResults(Origin why) {
    ForEachResult(instruction_, [&](Slot slot) { registers_.Forget(slot, lanes_, why); });
  }

 private:
  const Instruction& instruction_;
  uint32_t index_;
  Mask lanes_;
  Registers& registers_;
  const Constants& constants_;
  Mask known_ = kAllLanes;
  bool has_origin_ = false;
  Origin origin_;
};

inline Truth Combine(uint8_t combination, Truth a, Truth b) {
  return combination == kAnd ? a & b : combination == kOr ? a | b : a ^ b;
}

// The lanes in which a Comparison holds.
inline Mask Outcomes(uint8_t comparison, Mask less, Mask equal, Mask unordered) {
  const auto of = [&](Comparison outcome, Mask lanes) {
    return (comparison & outcome) != 0 ? lanes : 0;
  };
  return of(kLess, less) | of(kEqual, equal) | of(kGreater, ~(less | equal | unordered)) |
         of(kUnordered, unordered);
}

// A comparison gives its outcome and the opposite, each combined with the predicate p.
inline void WriteComparison(Operands& io, Truth holds) {
  const Truth other = io.Peek(io.instruction().predicates[0]);
  io.WritePredicate(0, Combine(io.instruction().mode2, holds, other));
  io.WritePredicate(1, Combine(io.instruction().mode2, ~holds, other));
}

// `a` in the lanes of `first`, and `b` in the others.
inline Word Choose(Mask first, const Word& a, const Word& b) {
  Word chosen{Map([&](uint32_t lane) {
    const uint32_t taken = -uint32_t{(first & kLaneBits[lane]) != 0};
    return (a.values[lane] & taken) | (b.values[lane] & ~taken);
  })};
  for (size_t byte = 0; byte < chosen.known.size(); ++byte) {
    chosen.known[byte] = (a.known[byte] & first) | (b.known[byte] & ~first);
  }
  return chosen;
}

// Extends the sign of a narrow value whose upper bits are zero.
inline uint32_t Extend(uint32_t value, Type type) {
  const uint32_t sign = type == Type::kS8 ? 0x80 : type == Type::kS16 ? 0x8000 : 0;
  return (value ^ sign) - sign;
}

// Where a warp is in its launch.
struct WarpPlace {
  std::array<uint32_t, 3> block_index{};
  uint32_t first_thread = 0;  // Of the block's, counted along x, then y, then z.
};

// Each computes the results of the operations of its kind.
void ComputeInteger(Operands& io);
void ComputeSpecialRegister(const recording::Shape& shape, const WarpPlace& place, Operands& io);
void ComputeFloat(Operands& io);
// A test for an unusual number, whose outcome for the number 1 stands in wherever the source is
// unknown, or everywhere if it was not `computed`.
void ComputeOrdinaryTest(Operands& io, bool computed);
void ComputeAcrossLanes(Operands& io);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_EXECUTE_OPERANDS_H_
