#include "advice/advise.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "advice/model.h"
#include "advice/rules/rules.h"
#include "advice/rules/waste.h"
#include "advice/verdict.h"
#include "advice/workload.h"

namespace warpline::advice {
namespace {

// A smaller gain is within the model's error.
constexpr double kLeastSpeedup = 1.03;

// Marks the lines that hold a good part of the kernel's instructions, all of them arithmetic, and
// whose removal would gain next to nothing.
void MarkHiddenLines(const Model& model, std::vector<Line>& lines) {
  const Workload& workload = model.workload();
  // Without counts the model assumes that memory is at its limit, which would hide everything.
  if (!workload.counted || !workload.shared_counted || workload.asynchronous_tensor) return;
  for (const auto& [line, steps] : workload.ByLine([](const Step&) { return true; })) {
    const Load load = TotalLoad(steps);
    const bool arithmetic = std::all_of(steps.begin(), steps.end(), [](const Step* step) {
      return IsArithmetic(step->operation()) && !step->instruction->opcode.empty();
    });
    if (!arithmetic || load[Use::kInstructions] < 0.1 * workload.load[Use::kInstructions]) continue;
    Edit edit = model.Unchanged();
    edit.load.Add(load, -1);
    lines[line].hidden = model.Speedup(edit) < kLeastSpeedup;
  }
}

// `share` is the kernel's part of all kernel time.
Findings RankedFindings(const Model& model, double share) {
  Findings findings;
  for (const auto rule : kRules) {
    for (Finding& finding : rule(model)) {
      if (finding.estimated_speedup < kLeastSpeedup) continue;
      finding.estimated_total_speedup = 1 / (1 - share + share / finding.estimated_speedup);
      findings.push_back(std::move(finding));
    }
  }
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return a.estimated_speedup > b.estimated_speedup;
  });
  return findings;
}

// Where the model cannot say what they are worth, large wastes are reported without an estimate.
void AddUnestimatedFindings(Kernel& kernel) {
  for (Finding& waste : FindWasteInCounts(kernel)) {
    const auto same = [&](const Finding& each) {
      return each.kind == waste.kind && each.line == waste.line;
    };
    if (std::ranges::none_of(kernel.findings, same)) kernel.findings.push_back(std::move(waste));
  }
}

void AdviseKernel(const Device& device, double share, Kernel& kernel) {
  if (std::optional<Verdict> verdict = LaunchCostVerdict(kernel)) {
    kernel.verdict = *std::move(verdict);
    return;
  }
  if (kernel.cost.samples == 0) {
    // Kernel::why_no_lines has the cause and the remedy.
    kernel.verdict.evidence = {"A verdict needs samples, and it has none."};
  } else if (kernel.cost.samples < kFewestSamples) {
    kernel.verdict.evidence = {
        absl::StrFormat("A verdict needs %d samples, and it has %d. Run it for longer, or with a "
                        "smaller --period.",
                        kFewestSamples, kernel.cost.samples)};
  }
  const std::optional<Workload> workload = WorkloadOf(kernel, device);
  if (workload) {
    const Model model(*workload);
    kernel.verdict = VerdictOf(model);
    kernel.findings = RankedFindings(model, share);
    MarkHiddenLines(model, kernel.lines);
  }
  if (!workload || !workload->counted) AddUnestimatedFindings(kernel);
}

}  // namespace

void Advise(Results& results) {
  for (Kernel& kernel : results.kernels) {
    if (kernel.device >= results.devices.size()) continue;
    const double share = Share(static_cast<double>(kernel.cost.time_ns),
                               static_cast<double>(results.time_ns + results.filtered_out_ns));
    AdviseKernel(results.devices[kernel.device], share, kernel);
  }
}

}  // namespace warpline::advice
