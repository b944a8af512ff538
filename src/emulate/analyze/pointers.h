// Which of a kernel's pointers each of its accesses goes through.
//
// It follows the upper word of each 8-byte argument through the instructions that move it or add
// to it. A size or an index that is multiplied or shifted on the way is thus not taken for a
// pointer.

#ifndef WARPLINE_EMULATE_ANALYZE_POINTERS_H_
#define WARPLINE_EMULATE_ANALYZE_POINTERS_H_

#include <cstdint>
#include <vector>

#include "emulate/analyze/program.h"
#include "symbolize/kernel_image.h"

namespace warpline::emulate {

struct Pointers {
  // A set of pointers is a mask. Bit n stands for all of `sources[n]`.
  using Set = uint64_t;
  // This bit stands for no source. It says that the address may also be in shared or local memory.
  static constexpr Set kOnChip = Set{1} << 63;
  struct Source {
    bool is_variable = false;
    uint32_t index = 0;  // Into the image's variables, or the offset of an argument.
    auto operator<=>(const Source&) const = default;
  };

  std::vector<Source> SourcesIn(Set set) const;

  std::vector<std::vector<Source>> sources;
  // By instruction. It is empty for an address in shared or local memory, and for one that was
  // itself loaded.
  std::vector<Set> accessed;
};

Pointers FindPointers(const symbolize::KernelImage& image, const Program& program);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_ANALYZE_POINTERS_H_
