#include "attribution/gather/counted_launch.h"

#include <algorithm>
#include <tuple>

#include "attribution/model/counts.h"

namespace warpline::attribution {

std::map<recording::Shape, double> TimeByShape(const KernelFacts& facts) {
  std::map<recording::Shape, double> ns_by_shape;
  for (const auto& [place, run] : facts.runs) {
    for (const auto& [shape, ns] : TimeOf(run).ns_by_shape) ns_by_shape[shape] += ns;
  }
  return ns_by_shape;
}

void ChooseCountedLaunch(KernelFacts& facts) {
  using recording::CountedLaunch;
  if (facts.candidates.empty()) return;
  std::map<recording::Shape, double> ns_by_shape = TimeByShape(facts);
  // Among shapes with equal times the first wins, as it does for Kernel::shape.
  const auto rank = [&](const CountedLaunch* launch) {
    return std::tuple(!model::Counts::Zero(launch->metrics).any_known(),
                      -ns_by_shape[launch->shape], launch->shape,
                      launch->source != recording::CountSource::kHardware);
  };
  facts.counted = std::ranges::min(facts.candidates, {}, rank);
  facts.emulated = nullptr;
  for (const CountedLaunch* launch : facts.candidates) {
    if (launch->source == recording::CountSource::kEmulated &&
        launch->shape == facts.counted->shape) {
      facts.emulated = launch;
    }
  }
}

bool HasUnknownPaths(const recording::CountedLaunch& launch) {
  using recording::UnknownCounts;
  for (const auto& [function, by_pc] : launch.unknown) {
    for (const auto& [pc, unknown] : by_pc) {
      if ((unknown.parts & UnknownCounts::kExecutions) != 0 ||
          unknown.cause == UnknownCounts::Cause::kCall) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace warpline::attribution
