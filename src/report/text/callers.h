// The host's side of the text views.

#ifndef WARPLINE_REPORT_TEXT_CALLERS_H_
#define WARPLINE_REPORT_TEXT_CALLERS_H_

#include <cstddef>

#include "report/text/text_view.h"

namespace warpline::report {

// The `top` host lines, or ranges, with the most GPU time. Each says so if there are none.
void WriteHostLines(TextView& view, size_t top);
void WriteRanges(TextView& view, size_t top);

// One of the two, as `by` says. A `top` of 0 stands for kDefaultRanked.
inline constexpr size_t kDefaultRanked = 20;
void WriteRanking(TextView& view, RankBy by, size_t top);

// The calling lines file by file, with the margin of a kernel's listing.
void WriteHostListing(TextView& view);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_TEXT_CALLERS_H_
