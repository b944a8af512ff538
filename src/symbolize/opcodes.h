#ifndef WARPLINE_SYMBOLIZE_OPCODES_H_
#define WARPLINE_SYMBOLIZE_OPCODES_H_

#include <cstdint>
#include <string_view>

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

// `bits` are the low 12 of an instruction.
Opcode LookUpOpcode(uint32_t sm_version, uint32_t bits);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_OPCODES_H_
