#ifndef WARPLINE_ADVICE_COMPARE_CALLERS_H_
#define WARPLINE_ADVICE_COMPARE_CALLERS_H_

#include <vector>

#include "warpline/comparison.h"
#include "warpline/results.h"

namespace warpline::advice {

// Pairs the host lines that launch kernels in either profile. Their differences have the two times,
// and are not yet judged. The result is empty unless both profiles have such lines.
std::vector<CallerComparison> MatchCallers(const Results& old_results, const Results& new_results);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_COMPARE_CALLERS_H_
