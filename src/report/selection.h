// Chooses what to show, so that all formats choose alike. The figures themselves are in
// warpline/figures.h.

#ifndef WARPLINE_REPORT_SELECTION_H_
#define WARPLINE_REPORT_SELECTION_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "warpline/figures.h"
#include "warpline/results.h"

namespace warpline::report {

// With fewer samples than this, a kernel's shares can be off by three points, and reports say so.
inline constexpr uint64_t kFewSamples = 1000;

// The `top` lines that caused the most time, or all if `top` is 0, in the order of Kernel::lines.
std::vector<uint32_t> TopLines(const Kernel& kernel, size_t top);

// Whether any of the kernel's code has a source line.
bool HasLines(const Kernel& kernel);

// Whether a kernel has counts and no samples. Views then show its lines' counts in place of their
// times.
bool HasOnlyCounts(const Kernel& kernel);
// In such a kernel, whether the line ran or may have. The one that holds the kernel's time did not.
bool HasCountsToShow(const Line& line);

// The first `top` of `all`, or all if `top` is 0.
template <typename T>
std::span<const T> Top(const std::vector<T>& all, size_t top) {
  return {all.data(), top == 0 || top > all.size() ? all.size() : top};
}

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_SELECTION_H_
