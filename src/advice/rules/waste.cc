#include "advice/rules/waste.h"

#include <algorithm>
#include <functional>

namespace warpline::advice {
namespace {

// A waste that is a smaller share of all the kernel's work is not reported without an estimate.
constexpr double kLeastShareOfWork = 0.1;

}  // namespace

Proposals ProposeFixes(const SpeedModel& speed_model, const std::vector<Waste>& wastes) {
  Proposals proposals;
  for (const Waste& waste : wastes) {
    Edit edit = speed_model.Unchanged();
    edit.load.Add(waste.saved, -1);
    proposals.emplace_back(waste.proposal).edit = edit;
  }
  return proposals;
}

Proposals FindWasteInCounts(const model::Kernel& kernel) {
  const Workload workload = WorkloadOfCounts(kernel);
  std::vector<Waste> wastes = ScatteredAccesses(workload);
  for (const Waste& waste : ConflictingAccesses(workload)) wastes.push_back(waste);
  std::ranges::stable_sort(wastes, std::greater(), &Waste::excess);
  double work = 0;
  for (const Step& step : workload.steps) work += step.instruction->cost.counts.Work();

  Proposals proposals;
  for (const Waste& waste : wastes) {
    if (waste.excess < kLeastShareOfWork * work) break;
    proposals.push_back(waste.proposal);
  }
  return proposals;
}

const AccessPattern* PatternOf(const Workload& workload, const std::vector<const Step*>& steps) {
  const model::Line& line = workload.kernel->lines[steps.front()->instruction->line];
  for (const AccessPattern& pattern : line.patterns) {
    if (std::ranges::count(steps, pattern.operation, &Step::operation) > 0) return &pattern;
  }
  return nullptr;
}

std::string PatternClause(const AccessPattern* pattern) {
  return pattern == nullptr || pattern->text.empty() ? "." : ": " + pattern->text + ".";
}

}  // namespace warpline::advice
