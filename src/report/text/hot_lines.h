#ifndef WARPLINE_REPORT_TEXT_HOT_LINES_H_
#define WARPLINE_REPORT_TEXT_HOT_LINES_H_

#include <cstddef>

#include "report/text/text_view.h"
#include "warpline/results.h"

namespace warpline::report {

// A table of the `top` lines that caused the most time, or of a few if `top` is 0. For a kernel
// without samples, it has the lines with the largest counts. The kernel must have lines.
void WriteHotLines(TextView& view, const Kernel& kernel, size_t top);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_TEXT_HOT_LINES_H_
