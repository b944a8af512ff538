// What the Markdown of a profile and of a comparison share.

#ifndef WARPLINE_REPORT_MARKDOWN_PARTS_H_
#define WARPLINE_REPORT_MARKDOWN_PARTS_H_

#include <cstddef>
#include <sstream>
#include <string>
#include <vector>

#include "report/markdown/document.h"
#include "report/text/text_view.h"
#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::report::markdown {

inline constexpr size_t kFencedWidth = 140;  // The columns of text in a code block.
inline constexpr size_t kMostLines = 15;     // Of one kernel, whatever ReportOptions::top says.
// The most rows in a table of kernels, which leaves room for the sections of the first few.
inline constexpr size_t kMostRows = 20;

// The priority of the section that has `sections_before` others before it.
Priority SectionPriority(size_t sections_before);

// "### 1. `name`: bound by memory latency", and the verdict's evidence.
std::string SectionHeading(size_t number, const std::string& name, const Verdict& verdict);

// The text report's table of the kernel's hot lines, which must exist, under the path of their
// file. In a code block the source needs no escapes, so a reader of raw Markdown can search for it.
// `view` writes to `text`, which is left empty.
std::string HotLinesBlock(TextView& view, std::ostringstream& text, const Kernel& kernel,
                          const ReportOptions& options);

// Each finding with its place and its fix. Paths are relative to `source_root` where they can be.
void AddFindings(Document& document, Priority priority, const Results& results,
                 const Kernel& kernel, const std::string& source_root);

// Those that affect figures. They belong at the top.
void AddWarnings(Document& document, const std::vector<Warning>& warnings);

// The other warnings, and the terms that `view` has used.
void AddEnding(Document& document, const std::vector<Warning>& warnings, const TextView& view);

}  // namespace warpline::report::markdown

#endif  // WARPLINE_REPORT_MARKDOWN_PARTS_H_
