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

// Bank conflicts below this ratio to the ideal are shown as none.
inline constexpr double kNotableConflicts = 1.05;

inline constexpr size_t kDefaultFindings = 3;  // For each kernel.
inline constexpr size_t kLeadingCallers = 5;   // Shown beside the kernels, if CallersSayMore.

// A row of the table of kernels that opens a report.
struct ShownKernel {
  const Kernel* kernel = nullptr;
  uint32_t number = 0;       // From 1.
  bool has_section = false;  // Whether its details follow the table.
};

// The `top` kernels, or ten if `top` is 0. A kernel has a section if there is something to say: it
// has a finding, or lines that matter, or much of the time.
std::vector<ShownKernel> HotspotKernels(const Results& results, size_t top);

// The `top` kernels, or all if `top` is 0, each with a section.
std::vector<ShownKernel> KernelsWithSections(const Results& results, size_t top);

// Whether most of the time is in kernels without lines, so that the host's lines say more.
bool CallersSayMore(const Results& results);

// Whether the kernel's time has a standard error of a tenth or more.
bool HasNotableTimeError(const Kernel& kernel);

// For each of Kernel::lines, whether a listing must show it. The others, which it may fold, each
// have under 0.5% of the kernel's time, and together at most a tenth of it.
std::vector<bool> LinesToList(const Kernel& kernel);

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
