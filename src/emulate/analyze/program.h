// A kernel and the functions that it calls, decoded and cut into basic blocks. To keep those apart
// from the blocks of a grid, they are called segments here.

#ifndef WARPLINE_EMULATE_ANALYZE_PROGRAM_H_
#define WARPLINE_EMULATE_ANALYZE_PROGRAM_H_

#include <bitset>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "emulate/decode/instruction.h"
#include "symbolize/kernel_image.h"

namespace warpline::emulate {

using SlotSet = std::bitset<kSlots>;
inline constexpr uint32_t kNowhere = UINT32_MAX;

// A bank number for the addresses that relocations write into instructions. The operand's offset is
// 8 times an index into KernelImage::variables, and 4 more for the upper word.
inline constexpr uint8_t kVariableAddressBank = 32;

// Instructions that run one after the other. Only the last can be one of control.
struct Segment {
  uint32_t begin = 0;
  uint32_t end = 0;
  // Other segments. A call's successor is the segment that it returns to.
  uint32_t next = kNowhere;
  uint32_t target = kNowhere;  // Of a branch.
  uint32_t callee = kNowhere;
  absl::InlinedVector<uint32_t, 2> successors;
  absl::InlinedVector<uint32_t, 2> predecessors;
  // The side that a branch takes unless something is amiss. The other side fails an assertion, and
  // is then no successor, or is the compiler's slow path for numbers that are not ordinary.
  uint32_t usual = kNowhere;
  bool leaves = false;              // It may end its routine or its thread.
  bool calls_unknown_code = false;  // Through a pointer.
  bool reachable = false;
};

struct Program {
  const Instruction& Last(const Segment& segment) const { return instructions[segment.end - 1]; }
  // The function of an instruction, as an index into the image's, and its offset there.
  std::pair<uint32_t, uint32_t> Locate(uint32_t instruction) const;

  std::vector<Instruction> instructions;  // Of all functions, one after the other.
  std::vector<uint32_t> function_begins;
  std::vector<Segment> segments;   // The kernel begins with the first.
  std::vector<uint32_t> routines;  // The segments that can be called.
  // By instruction: it tests whether a number is huge, tiny or not finite. The compiler puts such
  // tests around divisions and functions such as exp, and real data seldom trips them.
  std::vector<bool> tests_ordinary;
  // Warps also wait for each other in ways whose order is not emulated.
  bool has_partial_barriers = false;
};

// What a function outside the cubin, or an unknown one, may return.
SlotSet ReturnedSlots();

// The image must have code for an architecture that can be decoded.
Program BuildProgram(const symbolize::KernelImage& image);

// The segments that can be reached from `starts` without passing `stop`, callees included.
std::vector<uint32_t> Reach(const Program& program, std::vector<uint32_t> starts,
                            uint32_t stop = kNowhere);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_ANALYZE_PROGRAM_H_
