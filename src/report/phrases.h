// What the text views and the page say in the same words. The results are not yet Printable.

#ifndef WARPLINE_REPORT_PHRASES_H_
#define WARPLINE_REPORT_PHRASES_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "report/report.h"
#include "warpline/results.h"

namespace warpline::report {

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
// "Counts of lines 13 and 14 depend on the data loaded on line 12."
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

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_PHRASES_H_
