// The ratios that several formats show, so that all show the same.

#ifndef WARPLINE_REPORT_SELECTION_H_
#define WARPLINE_REPORT_SELECTION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "warpline/results.h"

namespace warpline::report {

// Shares of a kernel with fewer samples than this can be off by three points, and say so.
inline constexpr uint64_t kFewSamples = 1000;

// Each is empty if unknown, and 0 if the code did nothing of the kind.
std::optional<double> ActiveThreads(const Cost& cost);  // A warp, up to 32.
std::optional<double> Coalescing(const Cost& cost);     // Ideal global sectors against the real.
std::optional<double> BankConflicts(const Cost& cost);  // Real shared wavefronts against the ideal.

// Each is empty if the finding has no estimate.
std::optional<double> SpeedupOf(const Finding& finding);
std::optional<double> TotalSpeedupOf(const Finding& finding);

// The farther end of the 95% interval (Wilson's) around a share of `samples`, as a distance.
double ShareMargin(double share, uint64_t samples);

// Indices into Kernel::lines, by falling caused time.
std::vector<uint32_t> LinesByCausedTime(const Kernel& kernel);

// The `top` lines that caused the most time, or all if `top` is 0, in the order of Kernel::lines.
std::vector<uint32_t> TopLines(const Kernel& kernel, size_t top);

// A kernel without samples has a time at most as a whole, so 0 for a part of it means unknown.
bool IsKnownTime(const Kernel& kernel, double ns);

bool IsEstimated(const Kernel& kernel);
// Whether estimates make up a hundredth or more of the time of all kernels.
bool IsEstimated(const Results& results);

// Whether any of its code has a source line.
bool HasLines(const Kernel& kernel);

// Whether it has counts and no samples. Views then show its lines' counts in place of their times.
bool HasOnlyCounts(const Kernel& kernel);
// In such a kernel, whether the line ran or may have. The one that holds the kernel's time did not.
bool HasCountsToShow(const Line& line);

// Each is empty if unknown.
std::optional<uint64_t> InstructionsOf(const Cost& cost);
std::optional<uint64_t> GlobalSectorsOf(const Cost& cost);

// How a time differs between the processes that are ranks or used the GPU.
struct Imbalance {
  size_t processes = 0;
  size_t least = 0;  // Indices into Results::processes.
  size_t most = 0;
  double mean_ns = 0;
};

// `times` is in the order of Results::processes. Empty unless there are two to compare.
std::optional<Imbalance> ImbalanceOf(const Results& results, std::span<const uint64_t> times);

// The first `top` of `all`, or all if `top` is 0.
template <typename T>
std::span<const T> Top(const std::vector<T>& all, size_t top) {
  return {all.data(), top == 0 || top > all.size() ? all.size() : top};
}

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_SELECTION_H_
