#include "emulate/count/tally.h"

#include <algorithm>
#include <cmath>

namespace warpline::emulate {

void Tally::Mix(const Tally& other, double share) {
  const auto mix = [&](double& into, double from) { into += share * (from - into); };
  for (size_t i = 0; i < segments.size(); ++i) {
    mix(segments[i].executions, other.segments[i].executions);
    mix(segments[i].threads, other.segments[i].threads);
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

double Tally::Distance(const Tally& other) const {
  double most_executions = 0;
  for (const OfSegment& each : segments)
    most_executions = std::max(most_executions, each.executions);
  const double floor = most_executions / 1000;
  double distance = 0;
  const auto compare = [&](double a, double b) {
    if (a != b) distance = std::max(distance, std::abs(a - b) / (std::max(a, b) + floor));
  };
  for (size_t i = 0; i < segments.size(); ++i) {
    compare(segments[i].executions, other.segments[i].executions);
    compare(segments[i].threads, other.segments[i].threads);
  }
  for (size_t i = 0; i < instructions.size(); ++i) {
    for (const Metric metric : {kThreadsGuardedOff, kSectors, kWavefronts}) {
      compare(instructions[i].metrics[metric], other.instructions[i].metrics[metric]);
    }
  }
  return distance;
}

}  // namespace warpline::emulate
