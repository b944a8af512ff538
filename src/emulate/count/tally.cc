#include "emulate/count/tally.h"

#include <algorithm>
#include <cmath>

namespace warpline::emulate {

void Tally::Mix(const Tally& other, double share) {
  const auto mix = [&](double& into, double from) { into += share * (from - into); };
  for (size_t i = 0; i < segments.size(); ++i) {
    mix(segments[i].executions, other.segments[i].executions);
    mix(segments[i].threads, other.segments[i].threads);
    segments[i].warps |= other.segments[i].warps;
    if (!segments[i].unknown) segments[i].unknown = other.segments[i].unknown;
  }
  for (size_t i = 0; i < instructions.size(); ++i) {
    OfInstruction& into = instructions[i];
    const OfInstruction& from = other.instructions[i];
    for (size_t metric = 0; metric < kMetrics; ++metric)
      mix(into.metrics[metric], from.metrics[metric]);
    mix(into.unknown_guards, from.unknown_guards);
    mix(into.threads_of_unknown_guards, from.threads_of_unknown_guards);
    mix(into.unknown_accesses, from.unknown_accesses);
    if (from.unknown_guards + from.unknown_accesses > 0) into.origin = from.origin;
  }
  for (const auto& [index, seen] : other.patterns) {
    patterns[index].insert(patterns[index].end(), seen.begin(), seen.end());
  }
}

void Tally::Refine(const Program& program, const Tally& control) {
  for (size_t segment = 0; segment < segments.size(); ++segment) {
    const OfSegment before = segments[segment];
    const OfSegment& after = control.segments[segment];
    if (before.unknown || after.unknown || before.executions == 0 || after.executions == 0)
      continue;
    segments[segment] = after;
    const double growth = after.executions / before.executions;
    for (size_t i = program.segments[segment].begin; i < program.segments[segment].end; ++i) {
      OfInstruction& own = instructions[i];
      const OfInstruction& better = control.instructions[i];
      const double threads_before =
          (before.threads - own.metrics[kThreadsGuardedOff]) / before.executions;
      const double threads_after =
          (after.threads - better.metrics[kThreadsGuardedOff]) / after.executions;
      // One thread costs one sector or wavefront, and the rest grows with the other threads.
      const double spread =
          threads_before > 1 && threads_after > 1 ? (threads_after - 1) / (threads_before - 1) : 1;
      for (size_t metric = kRequests; metric < kMetrics; ++metric) {
        double each = own.metrics[metric] / before.executions;
        if (each > 1 && metric != kBulkBytes) each = 1 + (each - 1) * spread;
        own.metrics[metric] = each * after.executions;
      }
      own.unknown_accesses *= growth;
      own.metrics[kThreadsGuardedOff] = better.metrics[kThreadsGuardedOff];
      own.metrics[kDivergences] = better.metrics[kDivergences];
      own.unknown_guards = better.unknown_guards;
      own.threads_of_unknown_guards = better.threads_of_unknown_guards;
      if (better.unknown_guards > 0) own.origin = better.origin;
    }
  }
}

double Tally::Distance(const Program& program, const Tally& other) const {
  double most_executions = 0;
  for (const OfSegment& each : segments)
    most_executions = std::max(most_executions, each.executions);
  const double floor = most_executions / 1000;
  double distance = 0;
  const auto compare = [&](double a, double b) {
    if (a != b) distance = std::max(distance, std::abs(a - b) / (std::max(a, b) + floor));
  };
  for (size_t segment = 0; segment < segments.size(); ++segment) {
    const OfSegment& ours = segments[segment];
    const OfSegment& theirs = other.segments[segment];
    if (ours.unknown || theirs.unknown) continue;
    compare(ours.executions, theirs.executions);
    for (size_t i = program.segments[segment].begin; i < program.segments[segment].end; ++i) {
      const auto& a = instructions[i].metrics;
      const auto& b = other.instructions[i].metrics;
      // A guard that few threads pass matters no more than one that few fail.
      const double threads = std::max(ours.threads, theirs.threads);
      compare(threads + ours.threads - a[kThreadsGuardedOff],
              threads + theirs.threads - b[kThreadsGuardedOff]);
      for (const Metric metric : {kSectors, kWavefronts}) compare(a[metric], b[metric]);
    }
  }
  return distance;
}

}  // namespace warpline::emulate
