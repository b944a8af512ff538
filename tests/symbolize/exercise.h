// Asks a cubin everything, for the tests and fuzzers that feed it damaged input.

#ifndef WARPLINE_TESTS_SYMBOLIZE_EXERCISE_H_
#define WARPLINE_TESTS_SYMBOLIZE_EXERCISE_H_

#include "symbolize/cubin.h"

namespace warpline::symbolize {

// Whether the indices and pcs in `code` are all in range.
inline bool IsSoundCode(const Code& code, const Function& function, size_t functions) {
  if (code.instructions().size() * kInstructionBytes != function.code.size()) return false;
  for (uint32_t pc = 0; pc < function.code.size(); pc += kInstructionBytes) {
    const DecodedInstruction& instruction = code.instructions()[pc / kInstructionBytes];
    if (instruction.called_pc >= function.code.size()) return false;
    if (instruction.called_function >= functions) return false;
    for (const uint32_t producer : code.Producers(pc)) {
      if (producer >= function.code.size()) return false;
    }
  }
  return true;
}

inline bool HasSoundLines(const Cubin& cubin) {
  for (const Function& function : cubin.functions()) {
    for (uint32_t pc = 0; pc < function.code.size(); pc += kInstructionBytes) {
      for (const Frame& frame : cubin.Frames(function, pc)) {
        if (frame.file >= cubin.files().size()) return false;
        if (frame.function.find('\0') != std::string_view::npos) return false;
      }
    }
  }
  return true;
}

inline bool IsSound(const Cubin& cubin) {
  for (const Function& function : cubin.functions()) {
    for (const uint32_t callee : function.callees) {
      if (callee >= cubin.functions().size()) return false;
    }
    const auto code = cubin.Decode(function);
    if (code && !IsSoundCode(*code, function, cubin.functions().size())) return false;
  }
  return HasSoundLines(cubin);
}

}  // namespace warpline::symbolize

#endif  // WARPLINE_TESTS_SYMBOLIZE_EXERCISE_H_
