// The fields of a machine instruction, from sm_75 on. docs/maintainers/cubins.md has the layout.

#ifndef WARPLINE_SYMBOLIZE_INSTRUCTION_H_
#define WARPLINE_SYMBOLIZE_INSTRUCTION_H_

#include <cstdint>
#include <cstring>
#include <string_view>

#include "symbolize/cubin.h"

namespace warpline::symbolize {

inline constexpr uint32_t kScoreboards = 6;

class RawInstruction {
 public:
  // The opcodes whose operands are read.
  enum : uint32_t {
    kBra = 0x947,
    kBraUniform = 0x547,
    kBrx = 0x949,
    kBrxUniform = 0x958,
    kCallRelative = 0x944,
    kRet = 0x950,
    kExit = 0x94d,
    kDepbar = 0x91a,
    kLdgDepbar = 0x9af,
  };

  // `code` must hold instruction number `index`.
  RawInstruction(std::string_view code, size_t index) {
    std::memcpy(&bits_, code.data() + index * kInstructionBytes, kInstructionBytes);
  }

  uint32_t opcode() const { return Field(0, 12); }

  // Whether the next instruction can run right after it.
  bool falls_through() const {
    constexpr uint32_t kTrue = 7;
    if (Field(12, 4) != kTrue || Field(87, 4) != kTrue) return true;
    if (opcode() == kBra) return Field(32, 2) != 0;  // BRA.DIV and its kin.
    return opcode() != kExit && opcode() != kRet && opcode() != kBrx && opcode() != kBrxUniform;
  }

  bool has_target() const {
    return opcode() == kBra || opcode() == kBraUniform || opcode() == kCallRelative;
  }
  // In bytes, from the next instruction.
  int64_t target_offset(uint32_t sm_version) const {
    const int64_t words = static_cast<int64_t>(Field(34, 48) << 16) >> 16;
    return 4 * (sm_version >= 90 ? words * 256 + static_cast<int64_t>(Field(16, 8)) : words);
  }

  // It holds the scoreboard until it has written its result, or has read its operands.
  bool sets(uint32_t scoreboard) const {
    return Field(110, 3) == scoreboard || Field(113, 3) == scoreboard;
  }
  // It waits until nothing holds the scoreboard.
  bool drains(uint32_t scoreboard) const {
    if (Field(116 + scoreboard, 1)) return true;
    return opcode() == kDepbar &&
           (Field(32 + scoreboard, 1) || (counts(scoreboard) && pending_allowed() == 0));
  }
  // DEPBAR.LE waits until at most pending_allowed() instructions hold the scoreboard.
  bool counts(uint32_t scoreboard) const {
    return opcode() == kDepbar && Field(47, 1) && Field(44, 3) == scoreboard;
  }
  uint32_t pending_allowed() const { return Field(38, 6); }

  uint64_t Field(uint32_t first, uint32_t width) const {
    return static_cast<uint64_t>(bits_ >> first) & ((uint64_t{1} << width) - 1);
  }

 private:
  __uint128_t bits_ = 0;
};

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_INSTRUCTION_H_
