// Named ranges: stretches of a thread's work, by which reports can rank GPU time.

#ifndef WARPLINE_RANGE_H_
#define WARPLINE_RANGE_H_

#include <string_view>

#include "warpline/result.h"

namespace warpline {

// A kernel belongs to the ranges that are open in the thread that launches it. Ranges nest, and
// may be used whether or not a profile is running. Other tools see them as NVTX ranges.
WARPLINE_EXPORT void PushRange(std::string_view name);
WARPLINE_EXPORT void PopRange();

// A range that lasts until the end of the scope.
class Range {
 public:
  explicit Range(std::string_view name) { PushRange(name); }
  ~Range() { PopRange(); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
};

}  // namespace warpline

#endif  // WARPLINE_RANGE_H_
