#ifndef WARPLINE_ATTRIBUTION_TIMELINE_HOST_THREADS_H_
#define WARPLINE_ATTRIBUTION_TIMELINE_HOST_THREADS_H_

#include <cstdint>
#include <map>
#include <vector>

#include "attribution/timeline/trace.h"

namespace warpline::attribution {

// Named spans that may nest. Queries take logarithmic time.
class SpanIndex {
 public:
  // In order of start; of two that start together, the outer first.
  void Add(const HostSpan& span);
  // After the last Add.
  void Close() { CloseUntil(UINT64_MAX); }

  // The name of the innermost span at that moment, or 0.
  uint32_t NameAt(uint64_t ns) const;
  // How much of [begin, end) lies in a span.
  uint64_t Covered(uint64_t begin, uint64_t end) const;
  // The name of a span that overlaps [begin, end), or 0.
  uint32_t NameWithin(uint64_t begin, uint64_t end) const;

 private:
  // Holds until the next one.
  struct Change {
    uint64_t ns = 0;
    uint64_t covered_before = 0;
    uint32_t name = 0;
    bool inside = false;
  };

  void CloseUntil(uint64_t ns);
  void Mark(uint64_t ns);
  const Change& ChangeAt(uint64_t ns) const;
  uint64_t CoveredBefore(uint64_t ns) const;

  std::vector<Change> changes_{Change{}};
  std::vector<HostSpan> open_;
};

// What one thread was doing when.
struct HostThread {
  SpanIndex calls;
  SpanIndex copies;  // Those of the calls that copy or set memory.
  SpanIndex ranges;
  SpanIndex profiler;
};

using HostThreads = std::map<uint32_t, HostThread>;

HostThreads IndexThreads(const Trace& trace);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_TIMELINE_HOST_THREADS_H_
