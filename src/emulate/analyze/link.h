// Decodes the functions of a kernel's image into one list, and works out where control goes.

#ifndef WARPLINE_EMULATE_ANALYZE_LINK_H_
#define WARPLINE_EMULATE_ANALYZE_LINK_H_

#include <cstdint>
#include <map>
#include <vector>

#include "emulate/decode/instruction.h"
#include "symbolize/kernel_image.h"

namespace warpline::emulate {

// The `target` of each branch and call is an index into `instructions`, or one of these.
inline constexpr int64_t kExternalTarget = -1;  // A function of the driver's, such as vprintf.
inline constexpr int64_t kUnknownTarget = -2;

struct LinkedCode {
  std::vector<Instruction> instructions;
  std::vector<uint32_t> function_begins;
  // What can be called, and whether it is the compiler's slow path for unusual numbers.
  std::map<uint32_t, bool> routines;
  // Where each indirect branch may go. Its own `target` is what its register is added to, in bytes.
  std::multimap<uint32_t, uint32_t> indirect_targets;
};

LinkedCode Link(const symbolize::KernelImage& image);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_ANALYZE_LINK_H_
