// What the text views and the page say in the same words. The results are not yet Printable.

#ifndef WARPLINE_REPORT_PHRASES_H_
#define WARPLINE_REPORT_PHRASES_H_

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "report/report.h"
#include "warpline/results.h"

namespace warpline::report {

inline constexpr char kCausedMeaning[] =
    "a line's time, with each wait charged to the line that caused it";
inline constexpr char kTimeErrorMeaning[] =
    "the standard error of a time, shown if it is 10% or more";

// "7", or "7–9 and 12". `numbers` is not empty.
std::string NumbersText(const std::set<uint32_t>& numbers);

// "Kernel 7", or "Each of kernels 7–9 and 12": what a note is about.
std::string KernelNumbersText(const std::set<uint32_t>& numbers);

// The figures of one row in a table of kernels.
struct KernelCells {
  std::string time;
  std::string error;  // Empty unless it is notable.
  std::string share;
  std::string launches;
  std::string per_launch;
};
KernelCells CellsOf(const Results& results, const Kernel& kernel);

// "3 more kernels: 30.0 ms, 75%.", for those after the first `shown`. Empty if there are none.
std::string OtherKernelsText(const Results& results, size_t shown);

// Says how much of the time a filter of kernels leaves out. Empty if it leaves out none.
std::string FilterText(const Results& results);

// For a kernel without lines: its first kLeadingWaits stall reasons, and its counts.
inline constexpr size_t kLeadingWaits = 3;
std::vector<std::string> WholeKernelFigures(const Kernel& kernel);

// A time within `kernel`, marked if it is an estimate.
std::string KernelTime(const Kernel& kernel, uint64_t ns);

// The time of all kernels, marked likewise.
std::string TotalTime(const Results& results);

// The program, the GPU, the time and the samples: the parts of a report's first line.
std::vector<std::string> Headline(const Results& results);

// Wall time, the time that warpline took, and imbalance between processes.
std::vector<std::string> RunRemarks(const Results& results);

// What a reader must know to trust the lines of `kernel`, apart from why it lacks counts or lines.
std::vector<std::string> KernelRemarks(const Results& results, const Kernel& kernel);
// Those of them that are about its time, except for the standard error, and those about the rest.
std::vector<std::string> TimeRemarks(const Results& results, const Kernel& kernel);
std::vector<std::string> DetailRemarks(const Results& results, const Kernel& kernel);

// How it was launched, what it takes of an SM, and what its figures rest on.
std::vector<std::string> KernelFacts(const Kernel& kernel);

// Its text from `sass`, else its opcode.
std::string InstructionText(const Kernel& kernel, const Instruction& instruction,
                            const Disassembly& sass);

// "grid 128×128, block 32×8".
std::string ShapeText(const LaunchShape& shape);

// "transpose.cu:41", or the name of a function without lines.
std::string LineName(const Results& results, const Line& line);

// A sentence for each thing that unknown counts depend on, in the order of the lines' caused time:
// "Counts of lines 13 and 14 are unknown: they depend on the data loaded on line 12."
std::vector<std::string> DependenceRemarks(const Results& results, const Kernel& kernel);

// "No lines", or "No time by line" if they have counts: what Kernel::why_no_lines explains.
const char* LackOfLines(const Kernel& kernel);

// "Stores: neighbouring threads are 128 bytes apart". Empty if the pattern has no text.
std::string PatternText(const AccessPattern& pattern);

// "Worth about 3.0x (1.4x overall)." Empty if the finding has no estimate.
std::string WorthText(const Finding& finding);

// Such as "lines 4 and 7–9", for indices into Kernel::lines. Code without a line is left out.
std::string LinesText(const Results& results, const Kernel& kernel,
                      std::span<const uint32_t> lines);

// The finding's message, and the other lines that it includes.
std::string FindingText(const Results& results, const Kernel& kernel, const Finding& finding);
// The same, followed by its WorthText.
std::string FindingAndWorthText(const Results& results, const Kernel& kernel,
                                const Finding& finding);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_PHRASES_H_
