#include "absl/strings/str_cat.h"
#include "report/notes.h"
#include "report/phrases.h"
#include "report/report.h"
#include "report/text/count_table.h"
#include "report/text/text_view.h"

namespace warpline::report {

void WriteEmulated(std::ostream& out, const Results& results, const ReportOptions& options) {
  TextView view(out, results, options);
  for (const ShownKernel& shown : KernelsWithSections(results, 0)) {
    const Kernel& kernel = *shown.kernel;
    if (shown.number > 1) view.WriteRow("");
    view.WriteParagraph(
        "",
        absl::StrCat(kernel.short_name, " · ", ShapeText(kernel.shape.value_or(LaunchShape{})),
                     " · emulated"),
        Style::kBold);
    WriteCountedLines(view, kernel);
    view.WriteFindings(shown, 0);
    // No table gives these kernels numbers, so each keeps all of its notes.
    const ShownKernel alone{.kernel = &kernel, .number = 1, .has_section = true};
    view.WriteKernelNotes(kernel, KernelNotes(results, {alone}, 0).InSection(alone));
  }
  view.WriteFooter();
}

}  // namespace warpline::report
