#include "advice/shapes.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"

namespace warpline::advice {
namespace {

// One kind of fault. The numbers are shares of the kernel's time.
struct Fault {
  model::Finding worst;
  double time_of_worst = 0;
  double saved_in_worst = 0;
  double saved = 0;
  std::array<double, 2> saved_range{};
};

}  // namespace

Proposals ProposeForShape(const SpeedModel& speed_model) {
  Proposals proposals;
  for (const auto rule : kShapeRules)
    std::ranges::move(rule(speed_model), std::back_inserter(proposals));
  return proposals;
}

Findings FindFaultsOfShapes(const SpeedModel& speed_model, Language language) {
  const model::Kernel& kernel = *speed_model.workload().kernel;
  std::map<std::string, Fault> by_kind;
  for (const ShapeTime& shape : kernel.shapes) {
    const std::optional<Workload> workload = WorkloadOfShape(speed_model.workload(), shape);
    if (!workload) continue;
    const double time =
        Share(static_cast<double>(shape.time_ns), static_cast<double>(kernel.time_ns.value_or(0)));
    const SpeedModel of_shape(*workload);
    for (model::Finding& finding : Estimate(of_shape, ProposeForShape(of_shape), language)) {
      const auto saved_by = [&](double speedup) { return time * (1 - 1 / speedup); };
      const double saved = saved_by(finding.estimated_speedup.value_or(1));
      // Without an estimate, only a shape that has much of the time is worth naming.
      if (!finding.estimated_speedup && time < 0.25) continue;
      Fault& fault = by_kind[finding.kind];
      fault.saved += saved;
      for (const size_t end : {0, 1})
        fault.saved_range[end] += saved_by(finding.estimated_speedup_range[end]);
      if (saved >= fault.saved_in_worst)
        fault = {std::move(finding), time, saved, fault.saved, fault.saved_range};
    }
  }
  Findings findings;
  for (auto& [kind, fault] : by_kind) {
    if (fault.worst.estimated_speedup) {
      fault.worst.estimated_speedup = 1 / (1 - fault.saved);
      fault.worst.estimated_speedup_range = {1 / (1 - fault.saved_range[0]),
                                             1 / (1 - fault.saved_range[1])};
    }
    absl::StrAppendFormat(&fault.worst.message,
                          " Launches of that size take %.0f%% of the kernel's time.",
                          100 * fault.time_of_worst);
    findings.push_back(std::move(fault.worst));
  }
  return findings;
}

}  // namespace warpline::advice
