#include "absl/strings/str_cat.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/report.h"
#include "report/text/count_table.h"
#include "report/text/text_view.h"

namespace warpline::report {

void WriteEmulated(std::ostream& out, const Results& results, const ReportOptions& options) {
  TextView view(out, results, options);
  view.Explain("threads", "active threads a warp, of 32");
  view.Explain("coalesced", "the global memory sectors needed, against those touched");
  view.Explain(absl::StrCat(kZero, " ", kUnknown), "none, and unknown");
  for (const Kernel& kernel : results.kernels) {
    if (&kernel != &results.kernels.front()) view.WriteRow("");
    view.WriteParagraph(
        "",
        absl::StrCat(kernel.short_name, " · ", ShapeText(kernel.shape.value_or(LaunchShape{})),
                     " · emulated"),
        Style::kBold);
    WriteCountedLines(view, kernel);
    view.WriteKernelNotes(kernel, 0);
  }
  view.WriteFooter(results.kernels.size());
}

}  // namespace warpline::report
