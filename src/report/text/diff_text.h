// The parts of WriteDiffText that Markdown has too. Each writes nothing if it has no row to show.

#ifndef WARPLINE_REPORT_TEXT_DIFF_TEXT_H_
#define WARPLINE_REPORT_TEXT_DIFF_TEXT_H_

#include <iosfwd>
#include <vector>

#include "warpline/comparison.h"
#include "warpline/options.h"

namespace warpline::report {

void WriteChangedLines(std::ostream& out, const KernelComparison& kernel,
                       const ReportOptions& options);

// With RankBy::kCaller it also shows host lines that did not change, or says that none is known.
void WriteChangedCallers(std::ostream& out, const std::vector<CallerComparison>& callers,
                         const ReportOptions& options);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_TEXT_DIFF_TEXT_H_
