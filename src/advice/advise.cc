#include "advice/advise.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"
#include "advice/rules/waste.h"
#include "advice/shapes.h"
#include "advice/speed_model.h"
#include "advice/verdict.h"
#include "advice/workload.h"

namespace warpline::advice {
namespace {

// A smaller gain is within the model's error.
constexpr double kLeastSpeedup = 1.03;

// Marks the lines that hold a good part of the kernel's instructions, all of them arithmetic, and
// whose removal would gain next to nothing.
void MarkHiddenLines(const SpeedModel& speed_model, std::vector<model::Line>& lines) {
  const Workload& workload = speed_model.workload();
  // Without counts the model assumes that memory is at its limit, which would hide everything.
  if (!workload.counted || !workload.shared_counted || workload.asynchronous_tensor) return;
  for (const auto& [line, steps] : workload.ByLine([](const Step&) { return true; })) {
    const Load load = TotalLoad(steps);
    const bool arithmetic = std::all_of(steps.begin(), steps.end(), [](const Step* step) {
      return IsArithmetic(step->operation()) && !step->instruction->opcode.empty();
    });
    if (!arithmetic || load[Use::kInstructions] < 0.1 * workload.load[Use::kInstructions]) continue;
    Edit edit = speed_model.Unchanged();
    edit.load.Add(load, -1);
    lines[line].hidden = speed_model.Speedup(edit) < kLeastSpeedup;
  }
}

// `share` is the kernel's part of all kernel time.
Findings RankedFindings(const SpeedModel& speed_model, double share) {
  Findings findings;
  const auto add = [&](Findings found) {
    for (model::Finding& finding : found) {
      const double speedup = finding.estimated_speedup.value_or(1);
      if (speedup < kLeastSpeedup) continue;
      finding.estimated_total_speedup = 1 / (1 - share + share / speedup);
      findings.push_back(std::move(finding));
    }
  };
  for (const auto rule : kRules) add(rule(speed_model));
  add(FindFaultsOfShapes(speed_model));
  std::stable_sort(findings.begin(), findings.end(),
                   [](const model::Finding& a, const model::Finding& b) {
                     return a.estimated_speedup > b.estimated_speedup;
                   });
  return findings;
}

// Where the model cannot say what they are worth, large wastes are reported without an estimate.
void AddUnestimatedFindings(model::Kernel& kernel) {
  for (model::Finding& waste : FindWasteInCounts(kernel)) {
    const auto same = [&](const model::Finding& each) {
      return each.kind == waste.kind && each.line == waste.line;
    };
    if (std::ranges::none_of(kernel.findings, same)) kernel.findings.push_back(std::move(waste));
  }
}

void AdviseKernel(const Device& device, double share, model::Kernel& kernel) {
  if (std::optional<Verdict> verdict = LaunchCostVerdict(kernel)) {
    kernel.verdict = *std::move(verdict);
    return;
  }
  if (kernel.cost.samples == 0) {
    // Kernel::why_no_lines has the cause and the remedy.
    kernel.verdict.evidence = {"A verdict needs samples, and it has none."};
  } else if (EffectiveSamples(kernel) < kFewestSamples) {
    kernel.verdict.evidence = {absl::StrFormat("A verdict needs %d samples, and it has %d. %s",
                                               kFewestSamples, EffectiveSamples(kernel),
                                               model::HowToGetMoreSamples(kernel.better_period))};
  }
  const std::optional<Workload> workload = WorkloadOf(kernel, device);
  if (workload) {
    const SpeedModel speed_model(*workload);
    kernel.verdict = VerdictOf(speed_model);
    kernel.findings = RankedFindings(speed_model, share);
    MarkHiddenLines(speed_model, kernel.lines);
  }
  if (!workload || !workload->counted) AddUnestimatedFindings(kernel);
}

// Names the period for the slowest kernel that matters and has too few samples for a verdict.
void SuggestPeriod(model::Analysis& analysis) {
  const auto kernel = std::ranges::find_if(analysis.kernels, [&](const model::Kernel& each) {
    return each.better_period && each.verdict.summary.empty() && each.cost.samples > 0 &&
           EffectiveSamples(each) < kFewestSamples &&
           10 * each.time_ns.value_or(0) >= analysis.time_ns;
  });
  if (kernel == analysis.kernels.end()) return;
  analysis.warnings.push_back(
      {"few_samples",
       absl::StrFormat("%s has too few samples for a verdict. %s", kernel->short_name,
                       model::HowToGetMoreSamples(kernel->better_period)),
       true});
}

}  // namespace

void Advise(model::Analysis& analysis) {
  for (model::Kernel& kernel : analysis.kernels) {
    if (kernel.device >= analysis.devices.size()) continue;
    const double share = Share(static_cast<double>(kernel.time_ns.value_or(0)),
                               static_cast<double>(analysis.time_ns + analysis.filtered_out_ns));
    Device device = analysis.devices[kernel.device];
    device.sm_count = kernel.available_sms.value_or(device.sm_count);
    AdviseKernel(device, share, kernel);
  }
  SuggestPeriod(analysis);
}

}  // namespace warpline::advice
