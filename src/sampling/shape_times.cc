#include "sampling/shape_times.h"

#include <algorithm>

namespace warpline::sampling {
namespace {

using recording::Shape;

// No launch is shorter.
constexpr double kLeastLaunchNs = 1000;

double BlocksOf(const Shape& shape) { return static_cast<double>(recording::Volume(shape.grid)); }

double ThreadsOf(const Shape& shape) {
  return BlocksOf(shape) * static_cast<double>(recording::Volume(shape.block));
}

}  // namespace

void ShapeTimes::Add(const std::map<Shape, recording::Launches>& launches) {
  constexpr double kEventsAddNs = 4000;
  for (const auto& [shape, more] : launches) {
    Totals& totals = totals_[shape];
    totals.launches += static_cast<double>(more.count);
    const auto add = [&totals](const recording::Durations& durations, double excess_ns) {
      const auto count = static_cast<double>(durations.count);
      totals.measured += count;
      totals.measured_ns += std::max(count * kLeastLaunchNs,
                                     static_cast<double>(durations.total_ns) - count * excess_ns);
    };
    add(more.traced, 0);
    add(more.timed, kEventsAddNs);
    add(more.timed_roughly, kEventsAddNs);
  }
}

double ShapeTimes::NsPerThread() const {
  double threads = 0;
  double ns = 0;
  for (const auto& [shape, totals] : totals_) {
    threads += ThreadsOf(shape) * totals.measured;
    ns += totals.measured_ns;
  }
  constexpr double kTypical = 0.01;
  return threads > 0 ? ns / threads : kTypical;
}

double ShapeTimes::TimeNs(const Shape& shape, const Totals& totals, double ns_per_thread) {
  return totals.launches * (totals.measured > 0
                                ? totals.measured_ns / totals.measured
                                : kLeastLaunchNs + ThreadsOf(shape) * ns_per_thread);
}

double ShapeTimes::TotalNs() const {
  const double ns_per_thread = NsPerThread();
  double ns = 0;
  for (const auto& [shape, totals] : totals_) ns += TimeNs(shape, totals, ns_per_thread);
  return ns;
}

std::vector<Shape> ShapeTimes::Leaders(const std::vector<Shape>& shapes) const {
  struct Candidate {
    Shape shape;
    double ns = 0;
    double threads = 0;
    double blocks = 0;
  };
  const double ns_per_thread = NsPerThread();
  std::vector<Candidate> candidates;
  for (const Shape& shape : shapes) {
    const auto known = totals_.find(shape);
    // The trace tells of a launch later than its arguments are seen.
    const Totals totals = known != totals_.end() ? known->second : Totals{.launches = 1};
    candidates.push_back({shape, TimeNs(shape, totals, ns_per_thread),
                          totals.launches * ThreadsOf(shape), totals.launches * BlocksOf(shape)});
  }
  if (candidates.empty()) return {};
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.ns > b.ns; });

  constexpr size_t kMostByTime = 3;
  std::vector<Shape> leaders;
  for (const Candidate& each : candidates) {
    if (leaders.size() == kMostByTime || each.ns < candidates.front().ns / 2) break;
    leaders.push_back(each.shape);
  }
  for (const auto size : {&Candidate::threads, &Candidate::blocks}) {
    const auto largest =
        std::max_element(candidates.begin(), candidates.end(),
                         [&](const Candidate& a, const Candidate& b) { return a.*size < b.*size; });
    if (std::find(leaders.begin(), leaders.end(), largest->shape) == leaders.end()) {
      leaders.push_back(largest->shape);
    }
  }
  return leaders;
}

ShapesByKernel LeadingDirectShapes(const recording::Recording& recording) {
  ShapesByKernel leading;
  for (const auto& [id, process] : recording.processes) {
    for (const auto& [ordinal, gpu] : process.gpus) {
      for (const auto& [kernel, launches] : gpu.launches) {
        std::vector<Shape> direct;
        for (const auto& [shape, totals] : launches) {
          if (totals.count > totals.in_graphs && shape != Shape{}) direct.push_back(shape);
        }
        if (direct.empty()) continue;
        ShapeTimes times;
        times.Add(launches);
        leading[kernel.name].insert(times.Leaders(direct).front());
      }
    }
  }
  return leading;
}

}  // namespace warpline::sampling
