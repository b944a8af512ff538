#ifndef WARPLINE_ADVICE_COMPARE_COMPARE_H_
#define WARPLINE_ADVICE_COMPARE_COMPARE_H_

#include <string>
#include <vector>

#include "warpline/comparison.h"
#include "warpline/results.h"

namespace warpline::advice {

Comparison Compare(const Results& old_results, const Results& new_results);

// Whether the new profile lacks work at its end that the old one may have, and so looks faster.
bool EndsEarlier(const Results& old_results, const Results& new_results);

// Why a gate that allows `percent` more time should fail, a sentence for each reason. It looks at
// the total, and at each kernel that has at least a hundredth of it.
std::vector<std::string> Regressions(const Comparison& comparison, double percent);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_COMPARE_COMPARE_H_
