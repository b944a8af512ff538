// Results as text, as a page, or for other tools. ReportOptions::top limits kernels and the lines
// of each; only the text views have a limit by default.
//
// The hotspots, Markdown, SARIF, CSV, the emulated counts and a listing without `sass` read neither
// instructions nor call sites, so the summary of attribution/projection/project.h is enough for
// them.

#ifndef WARPLINE_REPORT_REPORT_H_
#define WARPLINE_REPORT_REPORT_H_

#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <utility>

#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::report {

// The text of machine instructions: by cubin and mangled function name, then by offset.
using Disassembly = std::map<std::pair<uint64_t, std::string>, std::map<uint32_t, std::string>>;

// A table of the kernels by falling time, then the hottest lines and the findings of those that
// have any. Or, as `options.by` says, the host lines or the ranges.
void WriteHotspots(std::ostream& out, const Results& results, const ReportOptions& options);

// Each kernel's source, with the figures in its margin. Given `sass`, instructions follow their
// line; those that it lacks show their opcode alone.
void WriteListing(std::ostream& out, const Results& results, const ReportOptions& options,
                  const Disassembly* sass = nullptr);

// For kernels that were only emulated: all their lines with counts, in the order of the source.
void WriteEmulated(std::ostream& out, const Results& results, const ReportOptions& options);

// The hotspots for a pull request or a coding assistant, in under 8,000 bytes.
void WriteMarkdown(std::ostream& out, const Results& results, const ReportOptions& options);

// The findings as SARIF 2.1.0, for editors and code review.
void WriteSarif(std::ostream& out, const Results& results, const ReportOptions& options);

// See docs/json.md.
void WriteJson(std::ostream& out, const Results& results, const ReportOptions& options);

// A row for each line of each kernel.
void WriteCsv(std::ostream& out, const Results& results, const ReportOptions& options);

// A line for each inline chain, with its time in nanoseconds: the input of flame graph tools.
void WriteFolded(std::ostream& out, const Results& results, const ReportOptions& options);

// A gzipped profile.proto.
void WritePprof(std::ostream& out, const Results& results, const ReportOptions& options);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_REPORT_H_
