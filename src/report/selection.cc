#include "report/selection.h"

#include <algorithm>

namespace warpline::report {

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
