// What changed between two profiles, as plain data.

#ifndef WARPLINE_COMPARISON_H_
#define WARPLINE_COMPARISON_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "warpline/profile.h"
#include "warpline/result.h"
#include "warpline/results.h"

namespace warpline {

enum class Change {
  kUnchanged,  // Any difference is within the noise, or unknown.
  kSlower,
  kFaster,
  kAdded,
  kRemoved,
};

// The time of one thing in both profiles, over all its launches.
struct Difference {
  std::optional<uint64_t> old_ns;  // Empty if the old profile lacks it, or has no time for it.
  std::optional<uint64_t> new_ns;
  uint64_t noise_ns = 0;  // How far apart two runs of the same code may be.
  Change change = Change::kUnchanged;
  // Whether a time was estimated from samples, or is a caller's share of a kernel's time.
  bool old_estimated = false;
  bool new_estimated = false;
};

struct LineComparison {
  std::optional<uint32_t> old_line;  // Index into the old Kernel::lines.
  std::optional<uint32_t> new_line;
  std::string file;  // The new path if there is one. Empty for code without a line.
  std::optional<uint32_t> old_number;
  std::optional<uint32_t> new_number;
  std::string function;
  std::string text;     // The new text if there is one, without indentation. Empty if unknown.
  bool edited = false;  // The line's text changed.
  Difference time;      // Caused time, where both profiles have blame.
};

struct KernelComparison {
  std::optional<uint32_t> old_kernel;  // Index into the old Results::kernels.
  std::optional<uint32_t> new_kernel;
  std::string name;  // Demangled; the new one if there is one.
  std::string short_name;
  std::optional<uint64_t> old_launches;
  std::optional<uint64_t> new_launches;
  Verdict old_verdict;
  Verdict new_verdict;
  Difference time;
  std::vector<LineComparison> lines;  // Real changes first, then by falling size of the change.
};

struct CallerComparison {
  std::optional<uint32_t> old_line;  // Index into the old Results::host_lines.
  std::optional<uint32_t> new_line;
  std::optional<HostFrame> frame;  // The new one if there is one. Empty as in HostLine.
  std::string operator_name;
  Difference time;  // Of the launches that are charged to the line.
};

struct Comparison {
  Difference time;                        // Of all kernels.
  std::vector<KernelComparison> kernels;  // Real changes first, then by falling size of the change.
  std::vector<Warning> warnings;          // What makes the two hard to compare.
  // Ordered as the kernels. Empty unless both profiles have callers.
  std::vector<CallerComparison> callers;
};

// Kernels are matched by name and lines by their text, so edits and rebuilds do not part them.
WARPLINE_EXPORT Comparison Compare(const Profile& old_profile, const Profile& new_profile);

}  // namespace warpline

#endif  // WARPLINE_COMPARISON_H_
