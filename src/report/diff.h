// A comparison of two profiles as text, Markdown or JSON. See docs/diff.md.

#ifndef WARPLINE_REPORT_DIFF_H_
#define WARPLINE_REPORT_DIFF_H_

#include <iosfwd>

#include "warpline/comparison.h"
#include "warpline/options.h"

namespace warpline::report {

// ReportOptions::top limits the kernels, and the lines of each. In text and Markdown,
// RankBy::kCaller shows the host lines in place of the kernels.
void WriteDiffText(std::ostream& out, const Comparison& comparison, const ReportOptions& options);
void WriteDiffJson(std::ostream& out, const Comparison& comparison, const ReportOptions& options);
// Under 8,000 bytes. The findings of the kernels that changed come from `new_results`.
void WriteDiffMarkdown(std::ostream& out, const Comparison& comparison, const Results& new_results,
                       const ReportOptions& options);

// "unchanged", "slower", "faster", "added" or "removed".
const char* NameOf(Change change);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_DIFF_H_
