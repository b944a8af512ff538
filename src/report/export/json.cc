#include "absl/strings/str_format.h"
#include "report/fields.h"
#include "report/json_writer.h"
#include "report/report.h"
#include "report/selection.h"

namespace warpline::report {
namespace {

constexpr int kReportSchema = 1;

// Results mark some unknowns with an empty string or a zero. JSON has null for all.
template <typename T>
std::optional<T> IfSet(const T& value) {
  return value == T{} ? std::nullopt : std::optional(value);
}

class ResultsJson {
 public:
  ResultsJson(std::ostream& out, const Results& results, const ReportOptions& options)
      : json_(out), results_(results), options_(options) {}

  void Write() {
    json_.Object([&] {
      json_.Field("schema", kReportSchema);
      json_.Field("time_ns", results_.time_ns);
      json_.Field("filtered_out_ns", results_.filtered_out_ns);
      json_.Field("launches", results_.launches);
      json_.Field("samples", results_.samples);
      json_.Field("lost_samples", results_.lost_samples);
      json_.Field("unattributed_samples", results_.unattributed_samples);
      json_.Field("partial", results_.partial);
      json_.Field("blame", results_.blame);
      json_.Key("kernels").Objects(Top(results_.kernels, options_.top),
                                   [&](const Kernel& kernel) { KernelFields(kernel); });
      json_.Key("callers").Objects(Top(results_.host_lines, options_.top),
                                   [&](const HostLine& line) { HostLineFields(line); });
      json_.Key("ranges").Objects(Top(results_.ranges, options_.top), [&](const RangeTime& range) {
        json_.Field("name", range.name);
        HostTimeFields(range);
      });
      json_.Key("files").Objects(results_.files, [&](const SourceFile& file) {
        json_.Field("path", file.path);
        json_.Field("user_code", file.is_user_code);
        json_.Field("text", NameOf(file.state));
      });
      json_.Key("devices").Objects(results_.devices,
                                   [&](const Device& device) { DeviceFields(device); });
      json_.Key("processes").Objects(results_.processes, [&](const Process& process) {
        ProcessFields(process);
      });
      json_.Key("warnings").Objects(results_.warnings, [&](const Warning& warning) {
        json_.Field("code", warning.code);
        json_.Field("message", warning.message);
        json_.Field("note", warning.is_note);
      });
    });
  }

 private:
  void LocationFields(const std::optional<Location>& location) {
    if (location) {
      json_.Field("file", results_.files[location->file].path);
      json_.Field("line", location->line);
    } else {
      json_.Key("file").Null();
      json_.Key("line").Null();
    }
  }

  void FrameFields(uint32_t index) {
    const HostFrame& frame = results_.host_frames[index];
    json_.Field("file", frame.file);
    json_.Field("line", IfSet(frame.line));
    json_.Field("function", frame.function);
    json_.Field("text", IfSet(frame.text));
    json_.Field("framework", frame.is_framework);
    json_.Field("user_code", frame.is_user_code);
  }

  void CallerFields(const Caller& caller) {
    json_.Key("frames").Objects(caller.frames, [&](uint32_t frame) { FrameFields(frame); });
    json_.Field("operator",
                IfSet(caller.operator_name.empty() ? caller.autograd_node : caller.operator_name));
    json_.Field("autograd_node", IfSet(caller.autograd_node));
    json_.Field("range",
                caller.ranges.empty() ? std::nullopt : std::optional(caller.ranges.back()));
    json_.Key("ranges").Values(caller.ranges);
    json_.Field("launches", caller.launches);
    json_.Field("launches_seen", caller.launches_seen);
    json_.Field("time_ns", caller.time_ns);
    json_.Field("apportioned", caller.apportioned);
  }

  // `row` is a HostLine or a RangeTime.
  template <typename Row>
  void HostTimeFields(const Row& row) {
    json_.Field("launches", row.launches);
    json_.Field("time_ns", row.time_ns);
    json_.Field("total_ns", row.total_ns);
    json_.Field("apportioned", row.apportioned);
    json_.Key("kernels").Objects(Top(row.kernels, options_.top), [&](const KernelShare& share) {
      json_.Field("short_name", results_.kernels[share.kernel].short_name);
      json_.Field("time_ns", share.time_ns);
    });
  }

  void HostLineFields(const HostLine& line) {
    json_.Key("frame").Object(line.frame, [&](uint32_t frame) { FrameFields(frame); });
    json_.Key("user_frame").Object(line.user_frame, [&](uint32_t frame) { FrameFields(frame); });
    json_.Field("operator", IfSet(line.operator_name));
    HostTimeFields(line);
  }

  void CostFields(const Cost& cost) {
    json_.Field("time_ns", cost.time_ns);
    json_.Field("caused_ns", cost.caused_ns);
    json_.Field("samples", cost.samples);
    json_.Key("stalls").Object([&] {
      for (const Stall& stall : cost.stalls) json_.Field(stall.reason, stall.samples);
    });
    json_.Key("stalls_not_issued").Object([&] {
      for (const Stall& stall : cost.stalls) json_.Field(stall.reason, stall.not_issued);
    });
    json_.Key("counts").Object(cost.counts, [&](const Counts&) {
      for (const MetricDescription& metric : KnownMetrics()) {
        json_.Field(metric.name, CountOf(cost, metric.name));
      }
    });
  }

  void ShapeField(std::string_view name, const std::optional<LaunchShape>& optional) {
    json_.Key(name).Object(optional, [&](const LaunchShape& shape) { ShapeFields(shape); });
  }

  void ShapeFields(const LaunchShape& shape) {
    json_.Key("grid").Values(shape.grid);
    json_.Key("block").Values(shape.block);
    json_.Field("dynamic_shared_bytes", shape.dynamic_shared_bytes);
  }

  void KernelFields(const Kernel& kernel) {
    json_.Field("name", kernel.name);
    json_.Field("mangled_name", kernel.mangled_name);
    json_.Field("short_name", kernel.short_name);
    json_.Field("device", kernel.device);
    json_.Field("launches", kernel.launches);
    CostFields(kernel.cost);
    json_.Field("time_source", NameOf(kernel.time_source));
    json_.Field("time_error", kernel.time_error);
    json_.Key("time_ns_by_process").Values(kernel.time_ns_by_process);
    json_.Field("sm_utilization", kernel.sm_utilization);
    json_.Field("unbalanced", kernel.unbalanced);
    json_.Field("shared_gpu", kernel.shared_gpu);
    ShapeField("shape", kernel.shape);
    json_.Key("shapes").Objects(kernel.shapes, [&](const ShapeTime& each) {
      ShapeFields(each.shape);
      json_.Field("launches", each.launches);
      json_.Field("time_ns", each.time_ns);
    });
    json_.Field("available_sms", kernel.available_sms);
    json_.Field("grid_wait_share", kernel.grid_wait_share);
    ShapeField("counted_shape", kernel.counted_shape);
    json_.Field("counts_source", NameOf(kernel.counts_source));
    json_.Field("counted_launches", IfSet(kernel.counted_launches));
    json_.Field("counts_used_device_data", kernel.counts_used_device_data);
    json_.Key("resources").Object(kernel.resources, [&](const Resources& resources) {
      json_.Field("registers", resources.registers);
      json_.Field("static_shared_bytes", resources.static_shared_bytes);
      json_.Field("local_bytes", resources.local_bytes);
    });
    json_.Field("why_uncounted", IfSet(kernel.why_uncounted));
    json_.Field("why_no_lines", IfSet(kernel.why_no_lines));
    json_.Field("verdict", kernel.verdict.kind);
    json_.Field("verdict_summary", IfSet(kernel.verdict.summary));
    json_.Key("verdict_evidence").Values(kernel.verdict.evidence);
    TrafficFields(kernel.traffic);
    json_.Key("callers").Objects(Top(kernel.callers, options_.top),
                                 [&](const Caller& caller) { CallerFields(caller); });
    json_.Key("roles").Objects(kernel.roles,
                               [&](const WarpRole& role) { RoleFields(kernel, role); });
    json_.Key("findings").Objects(kernel.findings, [&](const Finding& finding) {
      FindingFields(kernel, finding);
    });
    json_.Key("lines").Objects(TopLines(kernel, options_.top),
                               [&](uint32_t line) { LineFields(kernel, kernel.lines[line]); });
    json_.Key("call_sites").Objects(kernel.call_sites, [&](const CallSite& site) {
      json_.Field("parent", site.parent);
      json_.Field("function", site.function);
      LocationFields(site.location);
      CostFields(site.cost);
    });
    if (!options_.instructions) return;
    json_.Key("instructions").Objects(kernel.instructions, [&](const Instruction& instruction) {
      InstructionFields(kernel, instruction);
    });
  }

  void TrafficFields(const Traffic& traffic) {
    json_.Field("traffic_source", NameOf(traffic.source));
    json_.Field("dram_bytes_per_second", traffic.dram_bytes_per_second);
    json_.Field("dram_utilization", traffic.dram_utilization);
    json_.Field("l2_bytes_per_second", traffic.l2_bytes_per_second);
    json_.Field("l1_bytes_per_second", traffic.l1_bytes_per_second);
    json_.Field("l1_reuse", traffic.l1_reuse);
    json_.Field("l2_reuse", traffic.l2_reuse);
    json_.Field("tensor_utilization", traffic.tensor_utilization);
    json_.Field("footprint_bytes", traffic.footprint_bytes);
    json_.Key("pipe_utilization").Object([&] {
      for (const PipeUse& pipe : traffic.pipes) json_.Field(pipe.name, pipe.utilization);
    });
    json_.Field("flops_per_second", traffic.flops_per_second);
    json_.Field("flops_per_byte", traffic.flops_per_byte);
    json_.Field("ridge_flops_per_byte", traffic.ridge_flops_per_byte);
  }

  void PlacesField(std::string_view name, const Kernel& kernel,
                   const std::vector<uint32_t>& lines) {
    json_.Key(name).Objects(lines,
                            [&](uint32_t line) { LocationFields(kernel.lines[line].location); });
  }

  void RoleFields(const Kernel& kernel, const WarpRole& role) {
    json_.Field("name", role.name);
    json_.Key("warps").Values(role.warps);
    json_.Field("working_share", role.working_share);
    json_.Key("waiting").Objects(role.waiting, [&](const WarpRole::Waiting& waiting) {
      json_.Field("words", waiting.words);
      json_.Field("role", waiting.role);
      json_.Field("share", waiting.share);
    });
    PlacesField("lines", kernel, role.lines);
  }

  void FindingFields(const Kernel& kernel, const Finding& finding) {
    json_.Field("kind", finding.kind);
    LocationFields(finding.line ? kernel.lines[*finding.line].location : std::nullopt);
    json_.Field("estimated_speedup", SpeedupOf(finding));
    json_.Key("estimated_speedup_range");
    finding.has_estimate ? json_.Values(finding.estimated_speedup_range) : json_.Null();
    json_.Field("estimated_total_speedup", TotalSpeedupOf(finding));
    json_.Field("message", finding.message);
    json_.Field("fix", finding.fix);
    PlacesField("other_lines", kernel, finding.other_lines);
  }

  void LineFields(const Kernel& kernel, const Line& line) {
    LocationFields(line.location);
    json_.Field("function", line.function);
    CostFields(line.cost);
    json_.Field("hidden", line.hidden);
    json_.Key("waits_for").Objects(line.waits_for, [&](const Wait& wait) {
      LocationFields(kernel.lines[wait.producer].location);
      json_.Field("time_ns", wait.time_ns);
    });
    json_.Key("depends_on").Object(line.depends_on, [&](const Dependence& dependence) {
      json_.Field("kind", dependence.kind);
      LocationFields(dependence.location);
      json_.Field("text", dependence.text);
    });
    json_.Key("patterns").Objects(line.patterns, [&](const AccessPattern& pattern) {
      json_.Field("operation", NameOf(pattern.operation));
      json_.Field("access_bytes", pattern.access_bytes);
      json_.Field("stride_bytes", pattern.stride_bytes);
      json_.Field("row_bytes", IfSet(pattern.row_bytes));
      json_.Field("padded_row_bytes", IfSet(pattern.padded_row_bytes));
      json_.Field("text", IfSet(pattern.text));
    });
  }

  void InstructionFields(const Kernel& kernel, const Instruction& instruction) {
    const Function& function = kernel.functions[instruction.function];
    json_.Field("function", function.mangled_name);
    json_.Field("cubin", absl::StrFormat("%016x", function.cubin));
    json_.Field("pc", instruction.pc);
    LocationFields(kernel.lines[instruction.line].location);
    json_.Field("call_site", instruction.call_site);
    json_.Field("opcode", IfSet(instruction.opcode));
    json_.Field("operation", NameOf(instruction.operation));
    json_.Field("helper", IfSet(instruction.helper));
    json_.Field("spill", instruction.spill);
    CostFields(instruction.cost);
    json_.Key("waits_for").Objects(instruction.waits_for, [&](const Wait& wait) {
      const Instruction& producer = kernel.instructions[wait.producer];
      json_.Field("function", kernel.functions[producer.function].mangled_name);
      json_.Field("pc", producer.pc);
      json_.Field("time_ns", wait.time_ns);
    });
  }

  void DeviceFields(const Device& device) {
    json_.Field("name", IfSet(device.name));
    json_.Field("sm_version", IfSet(device.sm_version));
    json_.Field("sm_count", IfSet(device.sm_count));
    json_.Field("clock_hz", IfSet(device.clock_hz));
    json_.Field("memory_bytes_per_second", IfSet(device.memory_bytes_per_second));
    json_.Field("l2_bytes", IfSet(device.l2_bytes));
    json_.Field("max_threads_per_sm", IfSet(device.max_threads_per_sm));
    json_.Field("max_blocks_per_sm", IfSet(device.max_blocks_per_sm));
    json_.Field("registers_per_sm", IfSet(device.registers_per_sm));
    json_.Field("shared_bytes_per_sm", IfSet(device.shared_bytes_per_sm));
    json_.Field("reserved_shared_bytes_per_block", IfSet(device.reserved_shared_bytes_per_block));
    json_.Field("fp32_to_fp64_ratio", IfSet(device.fp32_to_fp64_ratio));
  }

  void ProcessFields(const Process& process) {
    json_.Field("program", process.program);
    json_.Field("host", process.host);
    json_.Field("pid", process.pid);
    json_.Field("rank", process.rank);
    json_.Field("wall_ns", process.wall_ns);
    json_.Field("kernel_ns", process.kernel_ns);
    json_.Field("setup_ns", process.setup_ns);
    json_.Field("counting_ns", process.counting_ns);
    json_.Field("counting_windows", process.counting_windows);
  }

  JsonWriter json_;
  const Results& results_;
  const ReportOptions& options_;
};

}  // namespace

void WriteJson(std::ostream& out, const Results& results, const ReportOptions& options) {
  ResultsJson(out, results, options).Write();
}

}  // namespace warpline::report
