#include <algorithm>
#include <ostream>

#include "report/export/stacks.h"
#include "report/report.h"
#include "report/selection.h"
#include "report/text.h"

namespace warpline::report {
namespace {

std::string FoldedName(std::string_view name) {
  std::string text = Printable(name);
  std::replace(text.begin(), text.end(), ';', ',');  // It parts the frames.
  return text;
}

}  // namespace

void WriteFolded(std::ostream& out, const Results& results, const ReportOptions& options) {
  for (const Kernel& kernel : Top(results.kernels, options.top)) {
    ForEachStack(kernel, [&](const std::vector<StackFrame>& frames, const Cost& cost) {
      if (cost.time_ns == 0) return;
      // A function and its line are frames of their own, so that its lines gather under it.
      for (const StackFrame& frame : frames) {
        const bool outermost = &frame == &frames.front();
        out << (outermost ? "" : ";") << FoldedName(frame.function)
            << (outermost && IsEstimated(kernel) ? " (estimated)" : "");
        if (!frame.location) continue;
        out << ';' << FoldedName(BaseName(results.files[frame.location->file].path)) << ':'
            << std::to_string(frame.location->line);
      }
      out << ' ' << std::to_string(cost.time_ns) << '\n';
    });
  }
}

}  // namespace warpline::report
