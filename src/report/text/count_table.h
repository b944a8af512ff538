// A kernel's lines with their counts, for a kernel that has no time by line.

#ifndef WARPLINE_REPORT_TEXT_COUNT_TABLE_H_
#define WARPLINE_REPORT_TEXT_COUNT_TABLE_H_

#include <cstddef>

#include "report/text/text_view.h"
#include "warpline/results.h"

namespace warpline::report {

// The `top` lines with the most traffic and instructions, the busiest first.
void WriteBusiestLines(TextView& view, const Kernel& kernel, size_t top);

// All lines in the order of the source, each with its access patterns.
void WriteCountedLines(TextView& view, const Kernel& kernel);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_TEXT_COUNT_TABLE_H_
