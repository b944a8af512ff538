// Reads instructions from their bits, for sm_75 to sm_121. See docs/maintainers/emulator.md.

#ifndef WARPLINE_EMULATE_DECODE_DECODE_H_
#define WARPLINE_EMULATE_DECODE_DECODE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "emulate/decode/instruction.h"

namespace warpline::emulate {

// `code` must hold instruction number `index`. Any bits give an instruction whose slots are valid.
// One with a modifier that is not emulated is kOpaque.
Instruction Decode(uint32_t sm_version, std::string_view code, size_t index);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_DECODE_DECODE_H_
