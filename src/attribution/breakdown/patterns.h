// Gives lines the address patterns that emulation found, and puts those into words.

#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_PATTERNS_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_PATTERNS_H_

#include <span>

#include "attribution/model/analysis.h"
#include "recording/recording.h"
#include "warpline/results.h"

namespace warpline::attribution {

// Fills Line::patterns, apart from their text. Only instructions whose counts are above the ideal
// have a pattern, so the hardware's counts overrule `emulated`.
void FindPatterns(const recording::CountedLaunch& emulated, model::Kernel& kernel);

// Fills in the text of each pattern. The source tells the type of a shared array's elements.
void DescribePatterns(std::span<const SourceFile> files, model::Kernel& kernel);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_PATTERNS_H_
