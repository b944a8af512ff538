#include "emulate/execute/operands.h"

namespace warpline::emulate {

Word Operands::PeekConstant(const Operand& operand, uint32_t word, uint32_t bytes) {
  const auto offset = static_cast<uint32_t>(operand.value) + 4 * word;
  Word read{};
  Mask known = 0;
  if (operand.slot == kZero) {
    const std::optional<uint32_t> value = constants_.Read(operand.bank, offset, bytes);
    read.values.fill(value.value_or(0));
    known = value ? kAllLanes : 0;
  } else {
    const Word index = Peek({.kind = Operand::Kind::kRegister, .slot = operand.slot});
    // Lanes mostly agree, so all that have the same index are served together.
    for (Mask left = lanes_ & Whole(index.known); left != 0;) {
      const uint32_t at = index.values[FirstLane(left)];
      const Mask same = left & Where([&](uint32_t lane) { return index.values[lane] == at; });
      left &= ~same;
      const std::optional<uint32_t> value = constants_.Read(operand.bank, offset + at, bytes);
      if (!value) continue;
      known |= same;
      ForEachLane(same, [&](uint32_t lane) { read.values[lane] = *value; });
    }
  }
  read.known = KnownIn(known);
  NoteUnknown(known, Here(Constants::WhyUnknown(operand.bank)));
  return read;
}

Lanes<uint32_t> Operands::ReadNarrow(const Operand& operand, uint32_t first, uint32_t bytes) {
  const Word word = Peek(operand);
  for (uint32_t byte = first; byte < first + bytes; ++byte) known_ &= word.known[byte % 4];
  const uint32_t bits = UINT32_MAX >> (32 - 8 * bytes);
  return Map([&](uint32_t lane) { return word.values[lane] >> 8 * first & bits; });
}

Lanes<uint64_t> Operands::Read(const Address& address) {
  const auto part = [&](Slot slot, uint8_t words) {
    return ReadLong({.kind = Operand::Kind::kRegister, .words = words, .slot = slot});
  };
  const Lanes<uint64_t> base = part(address.base, address.base_words);
  if (address.is_relocated) Limit(0, Here(Cause::kInstruction));
  uint64_t offset = address.offset;
  if (address.uniform != kZero) offset += part(address.uniform, address.uniform_words)[0];
  return Map([&](uint32_t lane) { return (base[lane] << address.shift) + offset; });
}

}  // namespace warpline::emulate
