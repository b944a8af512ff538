// What text and Markdown say of a comparison. The results are not yet Printable.

#ifndef WARPLINE_REPORT_DIFF_PHRASES_H_
#define WARPLINE_REPORT_DIFF_PHRASES_H_

#include <string>
#include <vector>

#include "warpline/comparison.h"

namespace warpline::report {

inline constexpr char kDiffEstimateMeaning[] = "an estimate, not a measured time";

// Each is marked if it is an estimate, and is a dash if that side has no time.
std::string OldTime(const Difference& time);
std::string NewTime(const Difference& time);

// Whether any time of the comparison has that mark.
bool HasEstimates(const Comparison& comparison);

// "+20.3%", "3.0x slower", "added" or "within noise".
std::string ChangeText(const Difference& time);

// The change of all GPU time.
std::string DiffHeadline(const Difference& time);

// What else changed: the number of its launches, and its verdict.
std::vector<std::string> ChangeRemarks(const KernelComparison& kernel);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_DIFF_PHRASES_H_
