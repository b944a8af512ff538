// The part of a program that must be computed to count it: what feeds an address, a branch or a
// guard. In most kernels that leaves out the floating-point work, and all of their data.

#ifndef WARPLINE_EMULATE_ANALYZE_SLICE_H_
#define WARPLINE_EMULATE_ANALYZE_SLICE_H_

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "emulate/analyze/pointers.h"
#include "emulate/analyze/program.h"
#include "emulate/analyze/structure.h"

namespace warpline::emulate {

struct SliceOptions {
  // Whether values are followed through global and shared memory. If not, loads from there give
  // unknown values, and so each warp can run by itself.
  bool follows_data = false;
  // If false, only executions and threads are counted, which is far quicker.
  bool counts_accesses = true;
  bool for_study = false;  // The addresses of mbarriers and bulk copies are computed too.
  // Sets of pointers that are one and the same in this launch.
  std::vector<Pointers::Set> aliases;
};

struct Slice {
  enum Work : uint8_t {
    kCountsGuard = 1,
    kComputes = 2,  // Its results are needed; or, for a store, what it writes.
    kAssumes = 4,   // Its source, or its branch's condition, is not computed but taken as usual.
  };
  std::vector<uint8_t> work;  // By instruction.
  // By segment: the instructions that there is work for, but for a last one of control.
  std::vector<std::vector<uint32_t>> steps;
  std::vector<SlotSet> needed_on_entry;  // By segment.

  bool follows_data = false;
  bool counts_accesses = true;
  bool reads_shared = false;
  bool reads_global = false;
  // Some of the global data that it reads may have been written by the same launch.
  bool reads_own_writes = false;
  Pointers::Set read_pointers = 0;
  std::set<uint32_t> read_constants;  // Indices into the image's variables.
};

Slice FindSlice(const symbolize::KernelImage& image, const Program& program,
                const Pointers& pointers, const SliceOptions& options);

// The comparisons that decide when `loop` ends. Empty unless it ends by comparisons of integers
// that depend on no load inside it.
std::optional<std::set<uint32_t>> FindExitTests(const Program& program, const Slice& slice,
                                                const Loop& loop);

// The slots that an instruction reads, other than for its guard and its address.
SlotSet SourcesOf(const Instruction& instruction);

// Whether the instruction may access that space.
bool MayAccess(Space space, const Instruction& instruction, Pointers::Set pointers);
bool Writes(const Instruction& instruction);
// For an instruction that accesses global memory, whether it writes there.
bool WritesGlobal(const Instruction& instruction);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_ANALYZE_SLICE_H_
