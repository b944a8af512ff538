#include "report/markdown/parts.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "report/markdown/syntax.h"
#include "report/paths.h"
#include "report/phrases.h"
#include "report/text/hot_lines.h"

namespace warpline::report::markdown {
namespace {

// The table names files without their folders, so its title has the path of the main one.
std::string LinesTitle(const Results& results, const Kernel& kernel,
                       const std::string& source_root) {
  for (const uint32_t index : LinesByCausedTime(kernel)) {
    const std::optional<Location>& at = kernel.lines[index].location;
    if (!at) continue;
    const SourceFile& file = results.files[at->file];
    return absl::StrCat("\nHot lines, from ", Code(ShownPath(file.path, source_root)),
                        file.state == SourceFile::Text::kEdited
                            ? ", which was edited after the build, so the text may not match"
                            : "",
                        ":\n");
  }
  return "";
}

}  // namespace

Priority SectionPriority(size_t sections_before) {
  return sections_before == 0 ? Priority::kFirstKernel : Priority::kOtherKernels;
}

std::string SectionHeading(size_t number, const std::string& name, const Verdict& verdict) {
  std::string text =
      absl::StrCat("\n### ", number, ". ", Code(name), verdict.summary.empty() ? "" : ": ",
                   Prose(verdict.summary), "\n");
  if (!verdict.evidence.empty()) text += "\n";
  for (const std::string& evidence : verdict.evidence) {
    absl::StrAppend(&text, "- ", Prose(evidence), "\n");
  }
  return text;
}

std::string HotLinesBlock(TextView& view, std::ostringstream& text, const Kernel& kernel,
                          const ReportOptions& options) {
  WriteHotLines(view, kernel, std::min(options.top, kMostLines));
  view.ExplainCountsSource(kernel);
  return LinesTitle(view.results(), kernel, options.source_root) +
         Fenced(std::exchange(text, {}).str());
}

void AddFindings(Document& document, Priority priority, const Results& results,
                 const Kernel& kernel, const std::string& source_root) {
  for (const Finding& finding : kernel.findings) {
    const std::optional<Location> at =
        finding.line ? kernel.lines[*finding.line].location : std::nullopt;
    const std::string place =
        at ? " at " + Code(absl::StrCat(ShownPath(results.files[at->file].path, source_root), ":",
                                        at->line))
           : "";
    document.Add(priority, Content::kFinding,
                 absl::StrCat("\n**Finding**", place, ": ",
                              Prose(FindingAndWorthText(results, kernel, finding)),
                              finding.fix.empty() ? "" : " **Fix:** ", Prose(finding.fix), "\n"));
  }
}

void AddWarnings(Document& document, const std::vector<Warning>& warnings) {
  constexpr size_t kUrgentWarnings = 3;
  size_t count = 0;
  for (const Warning& warning : warnings) {
    if (warning.is_note) continue;
    document.Add(++count <= kUrgentWarnings ? Priority::kWarnings : Priority::kNotes,
                 Content::kWarning, "\n**Warning:** " + Prose(warning.message) + "\n");
  }
}

void AddEnding(Document& document, const std::vector<Warning>& warnings, const TextView& view) {
  for (const Warning& warning : warnings) {
    if (!warning.is_note) continue;
    document.Add(Priority::kRest, Content::kNote, "\nNote: " + Prose(warning.message) + "\n");
  }
  std::string legend;
  for (const auto& [term, meaning] : view.Legend()) {
    absl::StrAppend(&legend, "- ", Code(term), ": ", Prose(meaning), "\n");
  }
  if (!legend.empty()) document.Add(Priority::kLegend, Content::kNote, "\n### Terms\n\n" + legend);
}

}  // namespace warpline::report::markdown
