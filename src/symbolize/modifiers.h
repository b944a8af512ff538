#ifndef WARPLINE_SYMBOLIZE_MODIFIERS_H_
#define WARPLINE_SYMBOLIZE_MODIFIERS_H_

#include "symbolize/cubin.h"
#include "symbolize/instruction.h"

namespace warpline::symbolize {

// Fills in what an instruction waits for, and the size of its access or product. `decoded` must
// have its opcode.
void ReadModifiers(const RawInstruction& raw, DecodedInstruction& decoded);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_MODIFIERS_H_
