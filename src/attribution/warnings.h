// Warnings say what the figures lack, why, and what to do about it.

#ifndef WARPLINE_ATTRIBUTION_WARNINGS_H_
#define WARPLINE_ATTRIBUTION_WARNINGS_H_

#include <set>
#include <string>
#include <vector>

#include "attribution/gather/kernel_facts.h"
#include "attribution/model/analysis.h"
#include "attribution/source/symbols.h"
#include "recording/recording.h"
#include "warpline/results.h"

namespace warpline::attribution {

// Shortens a long list, as in "a, b, c and 4 more".
std::string ListSome(const std::vector<std::string>& items);

// Adds a warning if the kernel's lines lack samples of the functions that it calls.
void WarnOfUnnamedCallees(const model::Kernel& kernel, const KernelFacts& facts,
                          std::vector<Warning>& warnings);

// Adds a note on how to get lines for the launches of `programs`, if there are any.
void NoteStrippedCallers(const std::set<std::string>& programs, std::vector<Warning>& warnings);

// The warnings for the recording's problems and losses, and for processes that ended early.
std::vector<Warning> CollectionWarnings(const recording::Recording& recording);

// Adds the warnings that follow from all kernels together. `filter` is the pattern that chose them.
void AddAnalysisWarnings(const std::string& filter, const Symbols& symbols,
                         model::Analysis& analysis);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_WARNINGS_H_
