// The bit fields that many instructions have in common, and the parts of the decoder.

#ifndef WARPLINE_EMULATE_DECODE_FIELDS_H_
#define WARPLINE_EMULATE_DECODE_FIELDS_H_

#include <cstdint>

#include "emulate/decode/instruction.h"

namespace warpline::emulate {

class Fields {
 public:
  // Which modifiers the operands of an instruction can have.
  enum Signs : uint8_t { kPlain, kNegate, kNegateAndAbsolute };

  Fields(uint32_t sm_version, __uint128_t bits) : sm_version_(sm_version), bits_(bits) {}

  uint32_t sm_version() const { return sm_version_; }
  uint32_t opcode() const { return At(0, 9); }
  uint32_t form() const { return At(9, 3); }

  uint64_t At(uint32_t first, uint32_t width) const {
    return static_cast<uint64_t>(bits_ >> first) & (~uint64_t{0} >> (64 - width));
  }
  int64_t SignedAt(uint32_t first, uint32_t width) const {
    return static_cast<int64_t>(At(first, width) << (64 - width)) >> (64 - width);
  }
  bool Bit(uint32_t bit) const { return At(bit, 1) != 0; }

  // In an instruction of the uniform datapath, every register and predicate is a uniform one.
  void UseUniformDatapath() { uniform_ = true; }
  bool uniform() const { return uniform_; }

  Slot VectorSlot(uint32_t first) const { return At(first, 8); }
  Slot UniformSlot(uint32_t first) const {
    const uint32_t width = sm_version_ >= 100 ? 8 : 6;
    const uint32_t number = At(first, width);
    return number == (1U << width) - 1 ? kZero : kFirstUniform + number;
  }
  Slot PredicateSlot(uint32_t first, bool uniform) const {
    const Slot number = At(first, 3);
    return number == 7 ? kTrue : (uniform ? kFirstUniformPredicate : kFirstPredicate) + number;
  }
  Slot PredicateSlot(uint32_t first) const { return PredicateSlot(first, uniform_); }
  Predicate PredicateAt(uint32_t first) const { return {PredicateSlot(first), Bit(first + 3)}; }

  static Operand InRegister(Slot slot, uint32_t words = 1) {
    return {.kind = Operand::Kind::kRegister, .words = static_cast<uint8_t>(words), .slot = slot};
  }
  static Operand Immediate(uint64_t value, uint32_t words = 1) {
    return {
        .kind = Operand::Kind::kImmediate, .words = static_cast<uint8_t>(words), .value = value};
  }
  Operand Register(uint32_t first, uint32_t words = 1) const {
    return InRegister(uniform_ ? UniformSlot(first) : VectorSlot(first), words);
  }
  Operand Constant(uint32_t words = 1) const {
    return {.kind = Operand::Kind::kConstant,
            .words = static_cast<uint8_t>(words),
            .bank = static_cast<uint8_t>(At(54, 5)),
            .value = static_cast<uint64_t>(SignedAt(38, 16))};
  }

  Operand Result(uint32_t words = 1) const { return Register(16, words); }

  // An arithmetic instruction has three places for sources. The first and the last hold registers,
  // and the form says what the middle one holds.
  Operand First(Signs signs = kPlain, uint32_t words = 1) const {
    return Signed(Register(24, words), signs, 72, 73);
  }
  Operand Last(Signs signs = kPlain, uint32_t words = 1) const {
    return Signed(Register(64, words), signs, 75, 74);
  }
  Operand Middle(Signs signs = kPlain, uint32_t words = 1) const {
    if (form() == 2 || form() == 4) {
      return Immediate(words == 2 ? SignedAt(32, 32) : At(32, 32), words);
    }
    Operand operand = form() == 1 ? Register(32, words) : InRegister(UniformSlot(32), words);
    if (form() == 3 || form() == 5) {
      operand = Constant(words);
      // A bank that a register names is one that we cannot know.
      if (Bit(91)) operand.bank = UINT8_MAX;
    }
    return Signed(operand, signs, 63, 62);
  }

  // Of three sources, the one in the middle place is the third in some forms.
  bool middle_is_third() const { return form() == 2 || form() == 3 || form() == 7; }
  Operand Second(Signs signs = kPlain, uint32_t words = 1) const {
    return middle_is_third() ? Last(signs, words) : Middle(signs, words);
  }
  Operand Third(Signs signs = kPlain, uint32_t words = 1) const {
    return middle_is_third() ? Middle(signs, words) : Last(signs, words);
  }

 private:
  Operand Signed(Operand operand, Signs signs, uint32_t negate_bit, uint32_t absolute_bit) const {
    operand.negated = signs != kPlain && Bit(negate_bit);
    operand.absolute = signs == kNegateAndAbsolute && Bit(absolute_bit);
    return operand;
  }

  uint32_t sm_version_;
  __uint128_t bits_;
  bool uniform_ = false;
};

// Each of these fills in `out` and says true if `opcode` is of its kind. For an instruction of the
// uniform datapath, `opcode` is that of its twin for vectors.
bool DecodeInteger(const Fields& f, uint32_t opcode, Instruction& out);
bool DecodeFloat(const Fields& f, uint32_t opcode, Instruction& out);
bool DecodeMemory(const Fields& f, uint32_t opcode, Instruction& out);
bool DecodeControl(const Fields& f, uint32_t opcode, Instruction& out);
bool DecodeAcrossLanes(const Fields& f, uint32_t opcode, Instruction& out);

// Fills in the mbarrier of any instruction that has one.
void DecodeMbarrier(const Fields& f, Instruction& out);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_DECODE_FIELDS_H_
