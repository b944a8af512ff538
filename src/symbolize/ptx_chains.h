// Joins the inline chains that DescribeInlining found in a kernel's PTX to the kernel's
// instructions. The cubin's `.nv_debug_line_sass` gives each instruction's line of PTX.

#ifndef WARPLINE_SYMBOLIZE_PTX_CHAINS_H_
#define WARPLINE_SYMBOLIZE_PTX_CHAINS_H_

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "symbolize/cubin.h"
#include "symbolize/line_program.h"

namespace warpline::symbolize {

class PtxChains {
 public:
  // `inlining` must outlive this, and may be damaged. `files` are those of the cubin's line table.
  PtxChains(const ElfFile& elf, std::string_view inlining, std::span<const File> files);

  // The chain of the instruction at `address`, whose line in the line table is `leaf`. It is `leaf`
  // alone unless the PTX has a chain that begins with the same line.
  std::vector<Frame> Extend(uint64_t address, const Frame& leaf) const;

 private:
  std::vector<LineRow> ptx_lines_;
  std::map<uint32_t, std::vector<Frame>> chains_;  // By the first line of PTX that each covers.
};

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_PTX_CHAINS_H_
