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

// A function and its line are frames of their own, so that its lines gather under it.
std::string FoldedFrame(std::string_view function, std::string_view file, uint32_t line) {
  const std::string name = FoldedName(function);
  return file.empty() ? name : name + ';' + FoldedName(BaseName(file)) + ':' + std::to_string(line);
}

std::string FoldedPath(const HostPath& path) {
  std::string text;
  for (const HostPath::Frame& frame : path.frames)
    text += FoldedFrame(frame.function, frame.file, frame.line) + ';';
  return text;
}

void WriteFoldedKernel(std::ostream& out, const Results& results, const Kernel& kernel) {
  const std::vector<HostPath> paths = HostPathsOf(results, kernel, /*by_range=*/false);
  PathShares shares(paths);
  const std::string name = kernel.short_name + (IsEstimated(kernel) ? " (estimated)" : "");
  ForEachStack(kernel, [&](const std::vector<StackFrame>& frames, const Cost& cost) {
    const std::vector<uint64_t> times_ns = shares.Of(cost.time_ns);
    for (size_t i = 0; i < paths.size(); ++i) {
      if (times_ns[i] == 0) continue;
      out << FoldedPath(paths[i]);
      for (const StackFrame& frame : frames) {
        const bool outermost = &frame == &frames.front();
        const Location location = frame.location.value_or(Location{});
        out << (outermost ? "" : ";")
            << FoldedFrame(
                   outermost ? name + (paths.size() > 1 ? " (apportioned)" : "") : frame.function,
                   frame.location ? results.files[location.file].path : "", location.line);
      }
      out << ' ' << std::to_string(times_ns[i]) << '\n';
    }
  });
}

}  // namespace

void WriteFolded(std::ostream& out, const Results& results, const ReportOptions& options) {
  for (const Kernel& kernel : Top(results.kernels, options.top))
    WriteFoldedKernel(out, results, kernel);
}

}  // namespace warpline::report
