#ifndef WARPLINE_ATTRIBUTION_WARNINGS_H_
#define WARPLINE_ATTRIBUTION_WARNINGS_H_

#include <string>
#include <vector>

#include "attribution/kernel_facts.h"
#include "attribution/symbols.h"
#include "recording/recording.h"
#include "warpline/results.h"

// What the numbers lack, why, and what to do about it.

namespace warpline::attribution {

// "a, b, c and 4 more".
std::string ListSome(const std::vector<std::string>& items);

// Each is empty if `kernel`, already broken down, lacks nothing.
std::string WhyUncounted(const Kernel& kernel, const KernelFacts& facts, bool collects_counts);
std::string WhyNoLines(const Kernel& kernel, const KernelFacts& facts, Symbols& symbols);

// Adds a warning if the kernel's lines lack samples of the functions that it calls.
void WarnOfUnnamedCallees(const Kernel& kernel, const KernelFacts& facts,
                          std::vector<Warning>& warnings);

// Of problems, losses and processes that ended early.
std::vector<Warning> CollectionWarnings(const recording::Recording& recording);

// Adds those that follow from the finished results. `filter` is the pattern that chose the kernels.
void AddAnalysisWarnings(const std::string& filter, Symbols& symbols, Results& results);

// WhyNoLines for a kernel that was only emulated.
std::string WhyNoLinesWithCounts(const Kernel& kernel);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_WARNINGS_H_
