#include "attribution/projection/project.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "attribution/projection/explanations.h"
#include "attribution/projection/host_lines.h"
#include "attribution/projection/waiting.h"

namespace warpline::attribution {
namespace {

std::optional<Counts> PublicCounts(const model::Counts& counts) {
  if (!counts.any_known()) return std::nullopt;
  Counts result{.predication_known = counts[model::kThreadsPredicatedOn].has_value()};
  for (model::Metric metric = 0; metric < model::kMetricCount; ++metric) {
    const model::CountsField& field = model::kMetrics[metric].field;
    if (field.required != nullptr) {
      result.*field.required = counts.OrZero(metric);
    } else {
      result.*field.optional = counts[metric];
    }
  }
  return result;
}

// The public Cost holds 0 for an unknown time, which IsKnownTime tells apart from no time.
Cost PublicCost(const model::Cost& cost, const model::StallNames& names) {
  const model::Time time = cost.time.value_or(model::Time{});
  Cost result{.time_ns = time.spent_ns,
              .caused_ns = time.caused_ns,
              .samples = cost.samples,
              .counts = PublicCounts(cost.counts)};
  // The model keeps a reason's asynchronous waits apart from its others.
  result.stalls.reserve(cost.stalls.size());
  for (const model::Stall& stall : cost.stalls) {
    const std::string& name = names.NameOf(stall.key);
    if (result.stalls.empty() || result.stalls.back().reason != name)
      result.stalls.push_back({name});
    result.stalls.back().samples += stall.samples;
    result.stalls.back().not_issued += stall.not_issued;
  }
  std::ranges::sort(result.stalls, [](const Stall& a, const Stall& b) {
    return std::tie(b.samples, a.reason) < std::tie(a.samples, b.reason);
  });
  return result;
}

Finding PublicFinding(const model::Finding& finding) {
  return {.kind = finding.kind,
          .line = finding.line,
          .estimated_speedup = finding.estimated_speedup.value_or(1),
          .estimated_total_speedup = finding.estimated_total_speedup.value_or(1),
          .message = finding.message,
          .fix = finding.fix,
          .has_estimate = finding.estimated_speedup.has_value(),
          .estimated_speedup_range = finding.estimated_speedup_range,
          .other_lines = finding.other_lines};
}

std::vector<Line> PublicLines(const model::Kernel& kernel, const model::Analysis& analysis) {
  std::vector<Line> lines;
  lines.reserve(kernel.lines.size());
  for (const model::Line& line : kernel.lines) {
    lines.push_back({.location = line.location,
                     .function = std::string(line.function),
                     .cost = PublicCost(line.cost, analysis.stall_names),
                     .hidden = line.hidden,
                     .depends_on = ExplainDependence(line, analysis.files),
                     .patterns = line.patterns});
  }
  for (const model::Wait& wait : kernel.line_waits) {
    lines[wait.waiter].waits_for.push_back({wait.producer, wait.time_ns});
  }
  return lines;
}

Kernel KernelSummary(const model::Kernel& kernel, const model::Analysis& analysis) {
  Kernel result{.name = kernel.name,
                .mangled_name = kernel.mangled_name,
                .short_name = kernel.short_name,
                .device = kernel.device,
                .launches = kernel.launches,
                .shape = kernel.shape,
                .resources = kernel.resources,
                .cost = PublicCost(kernel.cost, analysis.stall_names),
                .time_source = kernel.time_source,
                .time_error = kernel.time_error,
                .sm_utilization = kernel.sm_utilization,
                .unbalanced = kernel.unbalanced,
                .shared_gpu = kernel.shared_gpu,
                .time_ns_by_process = kernel.time_ns_by_process,
                .why_uncounted = kernel.why_uncounted ? Explain(*kernel.why_uncounted) : "",
                .why_no_lines =
                    kernel.why_no_lines ? Explain(*kernel.why_no_lines, kernel.better_period) : "",
                .lines = PublicLines(kernel, analysis),
                .functions = kernel.functions,
                .verdict = kernel.verdict,
                .uncounted_reason = kernel.why_uncounted,
                .effective_sample_fraction = kernel.effective_sample_fraction,
                .shapes = kernel.shapes,
                .available_sms = kernel.available_sms,
                .grid_wait_share = kernel.grid_wait_share,
                .traffic = kernel.traffic,
                .roles = kernel.roles,
                .callers = kernel.callers};
  if (kernel.counted) {
    result.counted_shape = kernel.counted->shape;
    result.counts_source = kernel.counted->source;
    result.counted_launches = kernel.counted->launches;
    result.counts_used_device_data = kernel.counted->used_device_data;
  }
  for (const model::Finding& finding : kernel.findings) {
    result.findings.push_back(PublicFinding(finding));
  }
  DescribeWaiting(kernel, analysis.stall_names, result);
  return result;
}

std::vector<CallSite> PublicCallSites(const model::Kernel& kernel, const model::StallNames& names) {
  const std::vector<model::Cost> costs = CallSiteCosts(kernel);
  std::vector<CallSite> sites;
  sites.reserve(costs.size());
  for (size_t i = 0; i < costs.size(); ++i) {
    const model::CallSite& site = kernel.call_sites[i];
    sites.push_back(
        {site.parent, std::string(site.function), site.location, PublicCost(costs[i], names)});
  }
  return sites;
}

std::vector<Instruction> PublicInstructions(const model::Kernel& kernel,
                                            const model::StallNames& names) {
  std::vector<Instruction> instructions;
  instructions.reserve(kernel.instructions.size());
  for (const model::Instruction& instruction : kernel.instructions) {
    instructions.push_back({.function = instruction.function,
                            .pc = instruction.pc,
                            .line = instruction.line,
                            .call_site = instruction.call_site,
                            .operation = instruction.operation,
                            .opcode = std::string(instruction.opcode),
                            .helper = std::string(instruction.helper),
                            .spill = instruction.spill,
                            .cost = PublicCost(instruction.cost, names)});
  }
  for (const model::Wait& wait : kernel.instruction_waits) {
    instructions[wait.waiter].waits_for.push_back({wait.producer, wait.time_ns});
  }
  return instructions;
}

}  // namespace

Results Summarize(const model::Analysis& analysis) {
  Results results{.files = analysis.files,
                  .devices = analysis.devices,
                  .processes = analysis.processes,
                  .warnings = analysis.warnings,
                  .time_ns = analysis.time_ns,
                  .filtered_out_ns = analysis.filtered_out_ns,
                  .lost_samples = analysis.lost_samples,
                  .partial = analysis.partial,
                  .blame = analysis.blame,
                  .unattributed_samples = analysis.unattributed_samples,
                  .unattributed_share = analysis.unattributed_share,
                  .host_frames = analysis.host_frames};
  results.kernels.reserve(analysis.kernels.size());
  for (const model::Kernel& kernel : analysis.kernels) {
    results.kernels.push_back(KernelSummary(kernel, analysis));
    results.launches += kernel.launches.value_or(0);
    results.samples += kernel.cost.samples;
  }
  TotalCallers(results);
  return results;
}

Results AddDetail(Results summary, model::Analysis analysis) {
  for (size_t i = 0; i < analysis.kernels.size(); ++i) {
    const model::Kernel kernel = std::move(analysis.kernels[i]);
    summary.kernels[i].call_sites = PublicCallSites(kernel, analysis.stall_names);
    summary.kernels[i].instructions = PublicInstructions(kernel, analysis.stall_names);
  }
  return summary;
}

Results Project(model::Analysis analysis) {
  Results summary = Summarize(analysis);
  return AddDetail(std::move(summary), std::move(analysis));
}

}  // namespace warpline::attribution
