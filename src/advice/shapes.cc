#include "advice/shapes.h"

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"

namespace warpline::advice {
namespace {

Findings FindFaultsOfOneShape(const SpeedModel& speed_model) {
  Findings findings;
  for (const auto rule : kShapeRules) {
    for (model::Finding& finding : rule(speed_model)) findings.push_back(std::move(finding));
  }
  return findings;
}

// One kind of fault. The numbers are shares of the kernel's time.
struct Fault {
  model::Finding worst;
  double time_of_worst = 0;
  double saved_in_worst = 0;
  double saved = 0;
};

}  // namespace

Findings FindFaultsOfShapes(const SpeedModel& speed_model) {
  const model::Kernel& kernel = *speed_model.workload().kernel;
  if (kernel.shapes.size() <= 1) return FindFaultsOfOneShape(speed_model);
  std::map<std::string, Fault> by_kind;
  for (const ShapeTime& shape : kernel.shapes) {
    const std::optional<Workload> workload = WorkloadOfShape(speed_model.workload(), shape);
    if (!workload) continue;
    const double time =
        Share(static_cast<double>(shape.time_ns), static_cast<double>(kernel.time_ns.value_or(0)));
    for (model::Finding& finding : FindFaultsOfOneShape(SpeedModel(*workload))) {
      const double saved = time * (1 - 1 / finding.estimated_speedup.value_or(1));
      Fault& fault = by_kind[finding.kind];
      fault.saved += saved;
      if (saved >= fault.saved_in_worst) fault = {std::move(finding), time, saved, fault.saved};
    }
  }
  Findings findings;
  for (auto& [kind, fault] : by_kind) {
    fault.worst.estimated_speedup = 1 / (1 - fault.saved);
    absl::StrAppendFormat(&fault.worst.message, " That shape has %.0f%% of the kernel's time.",
                          100 * fault.time_of_worst);
    findings.push_back(std::move(fault.worst));
  }
  return findings;
}

}  // namespace warpline::advice
