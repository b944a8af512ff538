// A comparison of two profiles as text or JSON. See docs/diff.md.

#ifndef WARPLINE_REPORT_DIFF_H_
#define WARPLINE_REPORT_DIFF_H_

#include <iosfwd>

#include "warpline/comparison.h"
#include "warpline/options.h"

namespace warpline::report {

// ReportOptions::top limits the kernels, and the lines of each.
void WriteDiffText(std::ostream& out, const Comparison& comparison, const ReportOptions& options);
void WriteDiffJson(std::ostream& out, const Comparison& comparison, const ReportOptions& options);

// "unchanged", "slower", "faster", "added" or "removed".
const char* NameOf(Change change);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_DIFF_H_
