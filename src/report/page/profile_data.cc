#include <set>

#include "absl/strings/str_cat.h"
#include "report/fields.h"
#include "report/numbers.h"
#include "report/page/page_data.h"
#include "report/phrases.h"
#include "report/resource_phrases.h"
#include "report/selection.h"
#include "report/sources.h"

namespace warpline::report {
namespace {

// Of about 100 bytes each. The slowest kernels get theirs first.
constexpr size_t kMostPageInstructions = 200'000;
constexpr int kNoFile = -1;

void WriteTimeFields(JsonWriter& json, const Cost& cost) {
  json.Field("time", cost.time_ns);
  json.Field("caused", cost.caused_ns);
}

void WriteRatioFields(JsonWriter& json, const Cost& cost) {
  json.Field("threads", Rounded(ActiveThreads(cost)));
  json.Field("coalesced", Rounded(Coalescing(cost)));
  json.Field("conflicts", Rounded(BankConflicts(cost)));
}

// Code without a line gets `ordinal` in place of a line number.
void WritePlaceFields(JsonWriter& json, const std::optional<Location>& location,
                      const std::string& function, size_t ordinal) {
  json.Field("file", location ? int64_t{location->file} : kNoFile);
  json.Field("line", location ? location->line : ordinal);
  json.Field("function", function);
}

void WriteRooflineField(JsonWriter& json, const Results& results, const Kernel& kernel) {
  const Traffic& traffic = kernel.traffic;
  if (!(traffic.flops_per_second > 0 && traffic.flops_per_byte > 0 &&
        traffic.ridge_flops_per_byte > 0)) {
    return;
  }
  json.Key("roofline").Object([&] {
    json.Field("flops", traffic.flops_per_second);
    json.Field("intensity", traffic.flops_per_byte);
    json.Field("ridge", traffic.ridge_flops_per_byte);
    json.Field("bandwidth", results.devices[kernel.device].memory_bytes_per_second);
  });
}

void WriteRolesField(JsonWriter& json, const Results& results, const Kernel& kernel) {
  const std::vector<std::string> sentences = RoleSentences(results, kernel);
  size_t index = 0;
  json.Key("roles").Objects(kernel.roles, [&](const WarpRole& role) {
    json.Field("name", role.name);
    json.Field("warps", role.warps.size());
    json.Field("sentence", sentences[index++]);
    json.Field("working", Rounded(role.working_share));
    json.Key("lines").Values(role.lines);
    json.Key("waiting").Array(role.waiting, [&](const WarpRole::Waiting& waiting) {
      json.Array([&] {
        json.Value(waiting.words);
        json.Value(Rounded(waiting.share));
      });
    });
  });
}

void WriteLaunchFields(JsonWriter& json, const Kernel& kernel) {
  if (kernel.shape) json.Field("shape", ShapeText(*kernel.shape));
  json.Field("busySms", Rounded(kernel.sm_utilization));
  json.Key("resources").Object(kernel.resources, [&](const Resources& resources) {
    json.Field("registers", resources.registers);
    json.Field("shared", uint64_t{resources.static_shared_bytes} +
                             (kernel.shape ? kernel.shape->dynamic_shared_bytes : 0));
    json.Field("local", resources.local_bytes);
  });
}

void WriteProvenanceFields(JsonWriter& json, const Kernel& kernel) {
  json.Field("timeSource", NameOf(kernel.time_source));
  json.Field("timeError", Rounded(kernel.time_error));
  if (const uint64_t samples = EffectiveSamples(kernel); samples > 0 && samples < kFewSamples) {
    json.Field("margin", Rounded(ShareMargin(0.5, samples)));
  }
  json.Field("countsSource", NameOf(kernel.counts_source));
  json.Field("countedLaunches", kernel.counted_launches);
  if (kernel.counted_shape) json.Field("countedShape", ShapeText(*kernel.counted_shape));
  json.Field("trafficSource", NameOf(kernel.traffic.source));
}

void WriteKernelSummary(JsonWriter& json, const Results& results, const Kernel& kernel) {
  json.Field("name", kernel.name);
  json.Field("shortName", kernel.short_name);
  json.Field("time", kernel.cost.time_ns);
  json.Field("estimated", IsEstimated(kernel));
  json.Field("launches", kernel.launches);
  const KernelCells cells = CellsOf(results, kernel);
  json.Field("errorText", cells.error);
  json.Field("perLaunchText", cells.per_launch);
  json.Field("samples", kernel.cost.samples);
  WriteRatioFields(json, kernel.cost);
  WriteWaitingField(json, "waiting", kernel.waiting);
  json.Field("verdict", kernel.verdict.summary);
  json.Key("evidence").Values(kernel.verdict.evidence);
  json.Key("traffic").Values(TrafficSentences(results, kernel));
  WriteRooflineField(json, results, kernel);
  WriteRolesField(json, results, kernel);
  WriteLaunchFields(json, kernel);
  WriteProvenanceFields(json, kernel);
  std::vector<std::string> remarks = KernelRemarks(results, kernel);
  if (!kernel.why_uncounted.empty()) remarks.push_back("Not counted: " + kernel.why_uncounted);
  const std::string why_no_lines =
      kernel.why_no_lines.empty() ? ""
                                  : absl::StrCat(LackOfLines(kernel), ": ", kernel.why_no_lines);
  // The view of such a kernel opens on its source, and not on the code without a line.
  if (HasOnlyCounts(kernel) && HasLines(kernel) && !why_no_lines.empty())
    remarks.push_back(why_no_lines);
  for (const std::string& remark : DependenceRemarks(results, kernel)) remarks.push_back(remark);
  json.Key("remarks").Values(remarks);
  json.Field("whyNoLines", why_no_lines);
  json.Field("onlyCounts", HasOnlyCounts(kernel));
  json.Field("hasLines", HasLines(kernel));
  json.Key("findings").Objects(kernel.findings, [&](const Finding& finding) {
    json.Field("line", finding.line);
    json.Field("speedup", SpeedupOf(finding));
    json.Field("totalSpeedup", TotalSpeedupOf(finding));
    json.Key("range").Values(finding.estimated_speedup_range);
    json.Field("message", FindingText(results, kernel, finding));
    json.Field("fix", finding.fix);
  });
}

void WriteProfileSummary(JsonWriter& json, const Results& results,
                         std::span<const Kernel> kernels) {
  json.Key("headline").Values(Headline(results));
  json.Key("remarks").Values(RunRemarks(results));
  json.Field("time", results.time_ns);
  json.Field("unfilteredTime", results.time_ns + results.filtered_out_ns);
  json.Field("estimated", IsEstimated(results));
  json.Field("blame", results.blame);
  json.Field("kernelCount", results.kernels.size());
  WriteWarningsField(json, results.warnings);
  json.Key("files").Objects(results.files, [&](const SourceFile& file) {
    json.Field("path", file.path);
    json.Field("user", file.is_user_code);
    json.Field("text", NameOf(file.state));
  });
  json.Key("processes").Objects(results.processes, [&](const Process& process) {
    json.Field("rank", process.rank);
    json.Field("name", absl::StrCat(process.program, ", pid ", process.pid,
                                    process.host.empty() ? "" : " on ", process.host));
    json.Field("time", process.kernel_ns);
    json.Field("wall", process.wall_ns);
    json.Field("own", process.setup_ns + process.counting_ns);
  });
  json.Key("kernels").Objects(
      kernels, [&](const Kernel& kernel) { WriteKernelSummary(json, results, kernel); });
}

void WriteDependenceFields(JsonWriter& json, const Dependence& dependence) {
  json.Field("dependsOn", dependence.text);
  json.Key("dependsAt").Object(dependence.location, [&](const Location& location) {
    json.Field("file", location.file);
    json.Field("line", location.line);
  });
}

void WriteKernelDetail(JsonWriter& json, const Kernel& kernel) {
  size_t unplaced = 0;
  json.Key("lines").Objects(kernel.lines, [&](const Line& line) {
    WritePlaceFields(json, line.location, line.function, line.location ? 0 : ++unplaced);
    WriteTimeFields(json, line.cost);
    WriteRatioFields(json, line.cost);
    if (const uint64_t samples = EffectiveSamples(kernel); samples > 0 && samples < kFewSamples) {
      const double share = ShareOfKernel(kernel, line.cost.caused_ns);
      json.Field("margin", Rounded(ShareMargin(share, samples)));
    }
    if (line.hidden) json.Field("hidden", true);
    if (line.depends_on) WriteDependenceFields(json, *line.depends_on);
    if (!line.patterns.empty()) {
      json.Key("patterns").Array(line.patterns, [&](const AccessPattern& pattern) {
        if (pattern.text.empty()) return;
        json.Object([&] {
          json.Field("text", pattern.text);
          json.Field("sentence", PatternText(pattern) + ".");
        });
      });
    }
    if (HasOnlyCounts(kernel)) {
      json.Field("instructions", CountOf(line.cost, "instructions"));
      json.Field("sectors", CountOf(line.cost, "global_sectors"));
    }
    WriteWaitingField(json, "waiting", line.waiting);
    WriteWaitingField(json, "causedWaiting", line.caused_waiting);
    json.Key("waits").Array(line.waits_for, [&](const Wait& wait) {
      json.Values(std::array<uint64_t, 2>{wait.producer, wait.time_ns});
    });
  });
  json.Key("sites").Objects(kernel.call_sites, [&](const CallSite& site) {
    json.Field("parent", site.parent);
    WritePlaceFields(json, site.location, site.function, 0);
    WriteTimeFields(json, site.cost);
  });
  WriteAccessesField(json, kernel);
  WriteStoresField(json, kernel);
}

void WritePageInstructions(JsonWriter& json, const Kernel& kernel, const Disassembly& sass) {
  json.Objects(kernel.instructions, [&](const Instruction& instruction) {
    json.Field("line", instruction.line);
    json.Field("site", instruction.call_site);
    json.Field("pc", instruction.pc);
    json.Field("text", InstructionText(kernel, instruction, sass));
    WriteTimeFields(json, instruction.cost);
    WriteWaitingField(json, "waiting", StallShares(instruction.cost));
  });
}

void WriteSourceBlocks(std::ostream& out, const std::string& id, const Results& results,
                       std::span<const Kernel> kernels) {
  std::set<uint32_t> files;  // A page that is passed on holds no source but what it shows.
  for (const Kernel& kernel : kernels) {
    for (const Line& line : kernel.lines) {
      if (line.location) files.insert(line.location->file);
    }
    for (const CallSite& site : kernel.call_sites) {
      if (site.location) files.insert(site.location->file);
    }
  }
  Sources sources(results.files);
  for (const uint32_t file : files) {
    WriteBlock(out, absl::StrCat(id, "-f", file), [&](JsonWriter& json) {
      json.Array([&] {
        for (uint32_t line = 1; line <= sources.LineCount(file); ++line) {
          json.Value(sources.Text({file, line}));
        }
      });
    });
  }
}

}  // namespace

void WriteProfileBlocks(std::ostream& out, const std::string& id, const Results& results,
                        size_t top, const Disassembly* sass) {
  const std::span<const Kernel> kernels = Top(results.kernels, top);
  WriteBlock(out, id, [&](JsonWriter& json) {
    json.Object([&] {
      json.Field("sass", sass != nullptr);
      WriteProfileSummary(json, results, kernels);
    });
  });
  WriteCallerBlocks(out, id, results, kernels);
  const Disassembly none;
  size_t room = kMostPageInstructions;
  for (size_t i = 0; i < kernels.size(); ++i) {
    WriteBlock(out, absl::StrCat(id, "-k", i), [&](JsonWriter& json) {
      json.Object([&] { WriteKernelDetail(json, kernels[i]); });
    });
    if (kernels[i].instructions.size() > room) continue;
    room -= kernels[i].instructions.size();
    WriteBlock(out, absl::StrCat(id, "-i", i), [&](JsonWriter& json) {
      WritePageInstructions(json, kernels[i], sass != nullptr ? *sass : none);
    });
  }
  WriteSourceBlocks(out, id, results, kernels);
}

}  // namespace warpline::report
