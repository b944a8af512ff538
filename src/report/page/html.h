// One HTML file that works offline.

#ifndef WARPLINE_REPORT_PAGE_HTML_H_
#define WARPLINE_REPORT_PAGE_HTML_H_

#include <iosfwd>
#include <string>

#include "report/report.h"
#include "warpline/comparison.h"
#include "warpline/options.h"
#include "warpline/results.h"
#include "warpline/timeline.h"

namespace warpline::report {

// `timeline` and `sass` may be null.
void WriteHtml(std::ostream& out, const Results& results, const ReportOptions& options,
               const Timeline* timeline, const Disassembly* sass);

// The paths of the two recordings, as the user gave them. They are empty for profiles in memory.
struct ComparedFiles {
  std::string old_path;
  std::string new_path;
};

// The same page with both profiles in it. It opens on what changed.
void WriteComparisonHtml(std::ostream& out, const Comparison& comparison,
                         const Results& old_results, const Results& new_results,
                         const ComparedFiles& files = {});

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_PAGE_HTML_H_
