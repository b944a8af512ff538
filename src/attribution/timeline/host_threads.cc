#include "attribution/timeline/host_threads.h"

#include <algorithm>

namespace warpline::attribution {

void SpanIndex::Add(const HostSpan& span) {
  CloseUntil(span.start_ns);
  open_.push_back(span);
  Mark(span.start_ns);
}

void SpanIndex::CloseUntil(uint64_t ns) {
  while (!open_.empty() && open_.back().end_ns <= ns) {
    // Ranges need not nest: an outer one may have ended under this one.
    const uint64_t end = open_.back().end_ns;
    while (!open_.empty() && open_.back().end_ns <= end) open_.pop_back();
    Mark(end);
  }
}

void SpanIndex::Mark(uint64_t ns) {
  const Change& last = changes_.back();
  const uint64_t covered = last.covered_before + (last.inside ? ns - last.ns : 0);
  changes_.push_back({ns, covered, open_.empty() ? 0 : open_.back().name, !open_.empty()});
}

const SpanIndex::Change& SpanIndex::ChangeAt(uint64_t ns) const {
  return *std::prev(std::partition_point(changes_.begin(), changes_.end(),
                                         [&](const Change& change) { return change.ns <= ns; }));
}

uint64_t SpanIndex::CoveredBefore(uint64_t ns) const {
  const Change& change = ChangeAt(ns);
  return change.covered_before + (change.inside ? ns - change.ns : 0);
}

uint32_t SpanIndex::NameAt(uint64_t ns) const { return ChangeAt(ns).name; }

uint64_t SpanIndex::Covered(uint64_t begin, uint64_t end) const {
  return begin < end ? CoveredBefore(end) - CoveredBefore(begin) : 0;
}

uint32_t SpanIndex::NameWithin(uint64_t begin, uint64_t end) const {
  const uint64_t covered = Covered(begin, end);
  if (covered == 0) return 0;
  // The one that holds the middle of the covered time: if one has most of it, that one.
  const uint64_t middle = CoveredBefore(begin) + covered / 2;
  return std::prev(std::partition_point(
                       changes_.begin(), changes_.end(),
                       [&](const Change& change) { return change.covered_before <= middle; }))
      ->name;
}

HostThreads IndexThreads(const Trace& trace) {
  HostThreads threads;
  for (const HostSpan& span : trace.timeline.host) {
    HostThread& thread = threads[span.thread];
    if (span.kind == HostSpan::Kind::kRange) {
      thread.ranges.Add(span);
    } else if (span.kind == HostSpan::Kind::kProfiler) {
      thread.profiler.Add(span);
    } else {
      thread.calls.Add(span);
      if (trace.copying[span.name]) thread.copies.Add(span);
    }
  }
  for (auto& [id, thread] : threads) {
    for (SpanIndex* index : {&thread.calls, &thread.copies, &thread.ranges, &thread.profiler}) {
      index->Close();
    }
  }
  return threads;
}

}  // namespace warpline::attribution
