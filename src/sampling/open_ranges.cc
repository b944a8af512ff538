#include "sampling/open_ranges.h"

#include <functional>

#include "recording/host_stacks.h"

namespace warpline::sampling {
namespace {

// It has no destructor, since a thread may still push and pop while it ends.
struct RangeStack {
  void Fingerprint(size_t index) {
    const uint64_t outer = index > 0 ? ranges[index - 1].fingerprint : 0;
    ranges[index].fingerprint =
        recording::StableHash(outer, std::hash<std::string_view>()(ranges[index].name()));
  }

  std::array<OpenRange, 32> ranges;
  size_t depth = 0;
  size_t left_out = 0;
};
constinit thread_local RangeStack range_stack;

}  // namespace

void PushOpenRange(const void* domain, std::string_view name) {
  RangeStack& stack = range_stack;
  if (stack.depth == stack.ranges.size()) {
    ++stack.left_out;
    return;
  }
  OpenRange& range = stack.ranges[stack.depth];
  range.domain = domain;
  range.size = name.copy(range.text.data(), range.text.size());
  stack.Fingerprint(stack.depth++);
}

void PopOpenRange(const void* domain) {
  RangeStack& stack = range_stack;
  if (stack.left_out > 0) {
    --stack.left_out;
    return;
  }
  size_t end = stack.depth;
  while (end > 0 && stack.ranges[end - 1].domain != domain) --end;
  if (end == 0) return;
  for (; end < stack.depth; ++end) {
    stack.ranges[end - 1] = stack.ranges[end];
    stack.Fingerprint(end - 1);
  }
  --stack.depth;
}

std::span<const OpenRange> OpenRanges() { return {range_stack.ranges.data(), range_stack.depth}; }

}  // namespace warpline::sampling
