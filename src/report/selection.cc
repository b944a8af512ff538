#include "report/selection.h"

#include <algorithm>

namespace warpline::report {

std::vector<ShownKernel> KernelsWithSections(const Results& results, size_t top) {
  std::vector<ShownKernel> kernels;
  for (const Kernel& kernel : Top(results.kernels, top)) {
    kernels.push_back({&kernel, static_cast<uint32_t>(kernels.size() + 1), true});
  }
  return kernels;
}

std::vector<ShownKernel> HotspotKernels(const Results& results, size_t top) {
  constexpr size_t kDefaultKernels = 10;
  std::vector<ShownKernel> kernels = KernelsWithSections(results, top == 0 ? kDefaultKernels : top);
  for (ShownKernel& shown : kernels) {
    const Kernel& kernel = *shown.kernel;
    // The whole leaves out what a filter did, so that naming a kernel brings up its section.
    const uint64_t ns = kernel.cost.time_ns;
    const bool lines_matter =
        HasLines(kernel) && (top != 0 || ns == 0 || ns >= results.time_ns / 100);
    const bool dominates =
        ns >= results.time_ns / 5 && (kernel.cost.samples > 0 || kernel.cost.counts);
    shown.has_section = !kernel.findings.empty() || lines_matter || dominates;
  }
  return kernels;
}

bool CallersSayMore(const Results& results) {
  uint64_t lineless_ns = 0;
  for (const Kernel& kernel : results.kernels) {
    if (!HasLines(kernel) && !kernel.callers.empty()) lineless_ns += kernel.cost.time_ns;
  }
  return results.kernels.size() > 1 && !results.host_lines.empty() &&
         lineless_ns > results.time_ns / 2;
}

bool HasNotableTimeError(const Kernel& kernel) {
  return kernel.time_error >= 0.1 && kernel.cost.time_ns > 0;
}

std::vector<bool> LinesToList(const Kernel& kernel) {
  constexpr double kMostOfAFoldedLine = 0.005;
  constexpr double kMostFolded = 0.1;
  const auto larger_time = [&](uint32_t index) {
    return std::max(kernel.lines[index].cost.time_ns, kernel.lines[index].cost.caused_ns);
  };
  std::vector<uint32_t> coldest_first = LinesByCausedTime(kernel);
  std::ranges::stable_sort(coldest_first, {}, larger_time);
  std::vector<bool> listed(kernel.lines.size(), true);
  uint64_t folded_ns = 0;
  for (const uint32_t index : coldest_first) {
    folded_ns += larger_time(index);
    if (ShareOfKernel(kernel, larger_time(index)) >= kMostOfAFoldedLine ||
        ShareOfKernel(kernel, folded_ns) > kMostFolded) {
      break;
    }
    listed[index] = false;
  }
  return listed;
}

std::vector<uint32_t> TopLines(const Kernel& kernel, size_t top) {
  std::vector<uint32_t> lines = LinesByCausedTime(kernel);
  lines.resize(Top(lines, top).size());
  std::sort(lines.begin(), lines.end());
  return lines;
}

bool HasLines(const Kernel& kernel) {
  return std::any_of(kernel.lines.begin(), kernel.lines.end(),
                     [](const Line& line) { return line.location.has_value(); });
}

bool HasOnlyCounts(const Kernel& kernel) {
  return kernel.cost.samples == 0 && kernel.counted_shape &&
         std::ranges::any_of(kernel.lines, HasCountsToShow);
}

bool HasCountsToShow(const Line& line) {
  return !line.cost.counts || line.cost.counts->instructions > 0;
}

}  // namespace warpline::report
