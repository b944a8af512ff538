#ifndef WARPLINE_REPORT_TEXT_KERNEL_TABLE_H_
#define WARPLINE_REPORT_TEXT_KERNEL_TABLE_H_

#include <vector>

#include "report/selection.h"
#include "report/text/text_view.h"

namespace warpline::report {

// The table that opens a report: a numbered row for each of `kernels`, and the sum of the others.
void WriteKernelTable(TextView& view, const std::vector<ShownKernel>& kernels);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_TEXT_KERNEL_TABLE_H_
