// What mends each fault, in the words of the language that the kernel is written in.

#ifndef WARPLINE_ADVICE_FIXES_H_
#define WARPLINE_ADVICE_FIXES_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "attribution/model/analysis.h"

namespace warpline::advice {

// How a kernel's user can change it.
enum class Language : uint8_t {
  kCuda,  // C++, also as the text of CuPy's kernels.
  kTriton,
  kNumba,
  kLibrary,  // Only by calling it differently.
};

Language LanguageOf(const model::Kernel& kernel, std::span<const SourceFile> files);

enum class Fix : uint8_t {
  kCoalesce,
  kSortGather,
  kPadRows,
  kPadRowsAsSaid,
  kCombineInWarp,
  kCombineInBlock,
  kIndexWithConstants,
  kAllowRegisters,
  kGroupByCase,
  kWarpForEachLoop,
  kBranchInsteadOfPredicate,
  kShareWork,
  kSinglePrecision,
  kReciprocal,
  kConstantDivisor,
  kEvenPieces,
  kMoreBlocks,
  kLargerBlocks,
  kWholeWaves,
  kFewerRegisters,
  kLessSharedMemory,
  kWiderLoads,
  kKeepOnChip,
  kMoreResultsForEachThread,
  kLargerTiles,
  kMoreStages,
  kLessWorkBetweenProducts,
};

// Empty if there is nothing that the user can do.
std::string_view FixText(Fix fix, Language language);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_FIXES_H_
