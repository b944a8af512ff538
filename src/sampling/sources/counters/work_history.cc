#include "sampling/sources/counters/work_history.h"

#include <algorithm>

namespace warpline::sampling {

void WorkHistory::Add(FinishedWork work) {
  work.end_ns = std::max(work.end_ns, work.start_ns + 1);
  auto other = by_end_.upper_bound(work.start_ns);
  while (other != by_end_.end() && other->second.start_ns < work.end_ns) {
    work = {std::min(work.start_ns, other->second.start_ns), std::max(work.end_ns, other->first)};
    other = by_end_.erase(other);
  }
  by_end_.emplace_hint(other, work.end_ns, work);
}

void WorkHistory::Find(uint64_t start_ns, uint64_t end_ns, std::vector<FinishedWork>& found) const {
  found.clear();
  for (auto each = by_end_.upper_bound(start_ns);
       each != by_end_.end() && each->second.start_ns < end_ns; ++each) {
    found.push_back(each->second);
  }
}

void WorkHistory::ForgetBefore(uint64_t ns) {
  by_end_.erase(by_end_.begin(), by_end_.upper_bound(ns));
}

}  // namespace warpline::sampling
