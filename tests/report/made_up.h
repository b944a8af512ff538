// Results whose figures are known by construction.

#ifndef WARPLINE_TESTS_REPORT_MADE_UP_H_
#define WARPLINE_TESTS_REPORT_MADE_UP_H_

#include <cstddef>
#include <sstream>
#include <string>
#include <vector>

#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::report {

// One kernel of 10 ms and 10,000 samples in gather.cu, which has 60 lines:
//   line 11 loads: it spends 0.5 ms, causes 8.5 ms, and is 12.5% coalesced.
//   line 13 waits 8 ms for it, and spends 0.5 ms more.
//   line 3 is a helper inlined at line 12: 0.99 ms, 8 threads, hidden.
//   line 50 is cold: 0.01 ms.
Results GatherResults();

// The same with emulated counts: line 11 has a pattern, and those of lines 13 and 50 are unknown.
Results EmulatedResults();

// The same again from a run that had no permission to sample.
Results UnsampledResults();

// The same, with `text` in every string that a recording controls.
Results ResultsFullOf(const std::string& text);

// `kernels` copies of that kernel, spread over one file of `lines` lines.
Results LargeResults(size_t kernels, size_t lines);

// Fills in what the lines of that kernel wait on, given the kind of load that line 11 has.
void DescribeWaitingOfGather(Kernel& kernel, Operation load = Operation::kGlobalLoad);

template <typename Write>
std::string Written(Write write, const Results& results, const ReportOptions& options = {}) {
  std::ostringstream out;
  write(out, results, options);
  return out.str();
}

std::string HotspotsOf(const Results& results, const ReportOptions& options = {});
std::string ListingOf(const Results& results, const ReportOptions& options = {});

// The first row of `text` that contains `part`, with runs of spaces squeezed. Empty if none does.
std::string RowWith(const std::string& text, const std::string& part);

}  // namespace warpline::report

#endif  // WARPLINE_TESTS_REPORT_MADE_UP_H_
