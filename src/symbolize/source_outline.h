// What a cubin's line table says of each source file, for telling whether a text is that file.

#ifndef WARPLINE_SYMBOLIZE_SOURCE_OUTLINE_H_
#define WARPLINE_SYMBOLIZE_SOURCE_OUTLINE_H_

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "symbolize/file.h"

namespace warpline::symbolize {

struct SourceOutline {
  struct Kernel {
    std::string name;         // Mangled.
    uint32_t first_line = 0;  // That of its first instruction, which is where it is declared.
    uint32_t last_line = 0;   // The highest in its own body.
  };

  File file;
  std::set<uint32_t> lines;     // Those that have code.
  std::vector<Kernel> kernels;  // Those that are defined in the file.
};

// One entry for each file of the line table. A damaged cubin has none.
std::vector<SourceOutline> OutlineSources(std::string_view cubin);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_SOURCE_OUTLINE_H_
