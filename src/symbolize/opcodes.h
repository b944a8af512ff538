#ifndef WARPLINE_SYMBOLIZE_OPCODES_H_
#define WARPLINE_SYMBOLIZE_OPCODES_H_

#include <cstdint>
#include <string_view>

#include "symbolize/instruction.h"
#include "warpline/results.h"

namespace warpline::symbolize {

struct Opcode {
  std::string_view mnemonic;  // Empty if unknown.
  Operation operation = Operation::kOther;
};

// Whether instructions for `sm_version` are known to have the layout that we decode.
constexpr bool IsKnownEncoding(uint32_t sm_version) {
  return sm_version >= 75 && sm_version <= 121;
}

Opcode LookUpOpcode(uint32_t sm_version, const RawInstruction& instruction);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_OPCODES_H_
