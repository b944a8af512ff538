// nvdisasm's text of an instruction, and our own decoding of it, in a form that can be compared.

#ifndef WARPLINE_TESTS_EMULATE_DISASSEMBLY_H_
#define WARPLINE_TESTS_EMULATE_DISASSEMBLY_H_

#include <string>

#include "emulate/decode/instruction.h"

namespace warpline::emulate {

// How `instruction` differs from `text`, such as "@!P0 IADD3 R1, R2, -R3, RZ", in its guard, its
// operands or its modifiers. Empty if it does not.
std::string DifferenceFrom(const std::string& text, const Instruction& instruction);

}  // namespace warpline::emulate

#endif  // WARPLINE_TESTS_EMULATE_DISASSEMBLY_H_
