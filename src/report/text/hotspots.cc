#include <algorithm>

#include "report/notes.h"
#include "report/report.h"
#include "report/resource_phrases.h"
#include "report/selection.h"
#include "report/text/callers.h"
#include "report/text/hot_lines.h"
#include "report/text/kernel_table.h"
#include "report/text/text_view.h"

namespace warpline::report {
namespace {

void WriteKernels(TextView& view, size_t top) {
  const Results& results = view.results();
  const std::vector<ShownKernel> kernels = HotspotKernels(results, top);
  const size_t most_findings = std::max(top, kDefaultFindings);
  const KernelNotes notes(results, kernels, most_findings);
  WriteKernelTable(view, kernels);
  if (CallersSayMore(results)) WriteHostLines(view, kLeadingCallers);
  for (const ShownKernel& shown : kernels) {
    if (!shown.has_section) continue;
    const Kernel& kernel = *shown.kernel;
    view.WriteKernelHeading(shown);
    if (HasLines(kernel)) {
      WriteHotLines(view, kernel, top);
    } else {
      view.WriteKernelWhole(kernel);
    }
    if (const std::string traffic = TrafficSummary(kernel); !traffic.empty()) {
      view.WriteParagraph("  ", traffic);
    }
    view.WriteFindings(shown, most_findings);
    view.WriteKernelNotes(kernel, notes.InSection(shown));
  }
  view.WriteListedNotes(notes);
}

}  // namespace

void WriteHotspots(std::ostream& out, const Results& results, const ReportOptions& options) {
  TextView view(out, results, options);
  view.WriteHeader();
  if (options.by == RankBy::kKernel) {
    WriteKernels(view, options.top);
  } else {
    WriteRanking(view, options.by, options.top);
  }
  view.WriteFooter();
}

}  // namespace warpline::report
