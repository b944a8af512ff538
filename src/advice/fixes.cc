#include "advice/fixes.h"

#include <algorithm>

#include "attribution/callers/frame_roles.h"
#include "re2/re2.h"

namespace warpline::advice {
namespace {

struct FixRow {
  Fix fix;
  std::string_view cuda;
  std::string_view triton;
  std::string_view numba;    // Empty if it is the same as for CUDA.
  std::string_view library;  // Empty if it takes an edit of the kernel.
};

constexpr FixRow kFixes[] = {
    {Fix::kCoalesce,
     "Let neighbouring threads use neighbouring addresses: swap the indices, keep each field in an "
     "array of its own, or go through a tile in shared memory.",
     "Let the last axis of each block of pointers have stride 1, and tell the compiler so with "
     "tl.constexpr strides or tl.max_contiguous.",
     "Let neighbouring threads use neighbouring elements: put cuda.threadIdx.x in the last index, "
     "or go through a cuda.shared.array.",
     ""},
    {Fix::kSortGather,
     "Renumber or sort the data so that neighbouring threads get nearby indices, or let each warp "
     "read one row together.",
     "Sort the indices, or gather whole rows, so that neighbouring elements lie together.", "", ""},
    {Fix::kPadRows, "Pad each row by one element, or permute the columns (column ^ row).",
     "Try other block sizes, or take tl.trans out of the loop, so that the compiler chooses "
     "another layout.",
     "", ""},
    {Fix::kPadRowsAsSaid, "Pad each row to that length, or permute the columns (column ^ row).",
     "Try other block sizes, or take tl.trans out of the loop, so that the compiler chooses "
     "another layout.",
     "", ""},
    {Fix::kCombineInWarp, "Combine a warp's values first, or give each lane a copy of its own.",
     "Reduce with tl.sum before the atomic.", "", ""},
    {Fix::kCombineInBlock,
     "Combine values in the warp or in shared memory first, and make one atomic update for each "
     "block.",
     "Reduce with tl.sum first, and call tl.atomic_add once for each program.",
     "Combine values in a cuda.shared.array first, and call cuda.atomic.add once for each block.",
     ""},
    {Fix::kIndexWithConstants,
     "Index it with constants alone, in unrolled loops, so that it stays in registers; or move it "
     "to shared memory.",
     "Use smaller blocks, or more num_warps.",
     "Index the cuda.local.array only in loops with constant bounds, or use a cuda.shared.array.",
     ""},
    {Fix::kAllowRegisters,
     "Allow more registers (__launch_bounds__, -maxrregcount), or keep fewer values live.",
     "Raise num_warps, or use smaller blocks, so that each thread holds less.",
     "Raise max_registers in cuda.jit, or keep fewer values live.", ""},
    {Fix::kGroupByCase, "Give the threads of a warp the same path: sort or group the work by case.",
     "Compute both sides and choose with tl.where, or group the work by case.", "", ""},
    {Fix::kWarpForEachLoop,
     "Split each loop among the threads of a warp, or sort the work so that a warp's loops are "
     "equally long.",
     "Let one program share each loop, over a tl.arange.", "", ""},
    {Fix::kBranchInsteadOfPredicate,
     "Group the work by case and test once for each warp, so that whole warps skip it.",
     "Keep masks out of the main loop, and give the edge a loop of its own.", "", ""},
    {Fix::kShareWork,
     "Share the work among all warps, as a reduction by shuffles does, or use smaller blocks.",
     "Lower num_warps, or reduce once after the loop.", "", ""},
    {Fix::kSinglePrecision,
     "If single precision will do, write constants as floats, such as 0.5f, and call float "
     "functions, such as expf.",
     "If single precision will do, convert with .to(tl.float32).",
     "If single precision will do, wrap each constant in float32(), and write x * x for x ** 2. "
     "Python's numbers are float64.",
     ""},
    {Fix::kReciprocal,
     "Multiply by a reciprocal computed once, or use __fdividef if an error of 2 ulp is "
     "acceptable.",
     "Multiply by a reciprocal computed once.",
     "Multiply by a reciprocal computed once, or pass fastmath=True to cuda.jit.", ""},
    {Fix::kConstantDivisor,
     "Make the divisor a constant or a power of two, or use 32-bit integers.",
     "Make the divisor a tl.constexpr.",
     "Make the divisor a global constant, or convert both sides with uint32().", ""},
    {Fix::kEvenPieces,
     "Cut the work into pieces of equal size, or let blocks take pieces from a queue.",
     "Cut the work into programs of equal size, or start the longest first.", "", ""},
    {Fix::kMoreBlocks,
     "Cut the work into more blocks, or run several such kernels at once in streams.",
     "Use a smaller block size for more programs, or split the longest loop among programs.", "",
     "Give the library more work in each call, as with a larger batch, or run several calls at "
     "once in streams."},
    {Fix::kLargerBlocks, "Use blocks of 128 to 256 threads, a multiple of 32.",
     "Raise num_warps to 4, with a block size to match.", "", ""},
    {Fix::kWholeWaves,
     "Choose a tile size that makes the number of blocks a multiple of the number of SMs, or use "
     "smaller tiles.",
     "Choose block sizes that make the number of programs a multiple of the number of SMs, or make "
     "the kernel persistent and "
     "split the last tiles.",
     "", "Choose sizes that make the number of blocks a multiple of the number of SMs."},
    {Fix::kFewerRegisters, "Cap the registers with __launch_bounds__, or unroll less.",
     "Use smaller blocks, or pass maxnreg.", "Pass max_registers to cuda.jit.", ""},
    {Fix::kLessSharedMemory,
     "Use less shared memory for a block, or more threads with the same amount.",
     "Lower num_stages, or use smaller blocks.", "", ""},
    {Fix::kWiderLoads,
     "Give each thread several neighbouring elements and load them together, as a float4 does, "
     "before using any.",
     "Raise the block size, or lower num_warps, until each thread loads 16 bytes or more.",
     "Give each thread several elements, and load them all before using any.", ""},
    {Fix::kKeepOnChip,
     "Load it once, into registers or a tile in shared memory, and use it from there.",
     "Load it once, outside the loop, or use larger blocks.",
     "Load it once, into a variable or a cuda.shared.array, and use it from there.", ""},
    {Fix::kMoreResultsForEachThread,
     "Let each thread compute several results, so that it loads a value once and uses it for all "
     "of them.",
     "Use larger blocks, or fewer num_warps.", "", ""},
    {Fix::kLargerTiles,
     "Give each block a larger tile of the result, so that each loaded value is used more often.",
     "Raise the block sizes of the result, with num_warps to match.", "", ""},
    {Fix::kMoreStages,
     "Keep three or four buffers, and start the copies for later tiles before waiting for this "
     "one.",
     "Raise num_stages to 3 or 4.", "", ""},
    {Fix::kLessWorkBetweenProducts,
     "Fold scales into one factor, call exp2f, mask only the tiles at the edge, and overlap one "
     "warpgroup's softmax with another's products.",
     "Fold log2(e) into the scale and call tl.math.exp2, and mask only the blocks at the edge.", "",
     ""},
};

}  // namespace

Language LanguageOf(const model::Kernel& kernel, std::span<const SourceFile> files) {
  bool has_lines = false;
  for (const model::Line& line : kernel.lines) {
    if (!line.location || line.location->file >= files.size()) continue;
    has_lines = true;
    const SourceFile& file = files[line.location->file];
    if (!file.is_user_code) continue;
    if (!file.path.ends_with(".py")) return Language::kCuda;
    if (file.path.find("/torchinductor_") != std::string::npos) return Language::kLibrary;
    // Numba mangles its kernels' names, and Triton does not.
    return kernel.mangled_name.starts_with("_Z") ? Language::kNumba : Language::kTriton;
  }
  static const LazyRE2 kOfTemplates = {"^(void )?(cub::|thrust::|cutlass)"};
  const bool of_library = has_lines || kernel.why_no_lines == model::WhyNoLines::kLibraryKernel ||
                          attribution::IsPrecompiledKernel(kernel.name) ||
                          RE2::PartialMatch(kernel.name, *kOfTemplates);
  return of_library ? Language::kLibrary : Language::kCuda;
}

std::string_view FixText(Fix fix, Language language) {
  const FixRow& row = *std::ranges::find(kFixes, fix, &FixRow::fix);
  if (language == Language::kLibrary) return row.library;
  if (language == Language::kTriton) return row.triton;
  return language == Language::kNumba && !row.numba.empty() ? row.numba : row.cuda;
}

}  // namespace warpline::advice
