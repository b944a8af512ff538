#include <algorithm>
#include <ostream>

#include "report/json_writer.h"
#include "report/selection.h"
#include "report/timeline.h"

namespace warpline::report {
namespace {

// There can be one for each launch.
constexpr size_t kDefaultJsonGaps = 10'000;

struct PlacedGap {
  const ProcessTimeline* process = nullptr;
  const GpuTimeline* gpu = nullptr;
  const Gap* gap = nullptr;
};

void WriteGapFields(JsonWriter& json, const PlacedGap& placed) {
  const Gap& gap = *placed.gap;
  const auto name = [&](uint32_t index) {
    return index == 0 ? std::nullopt
                      : std::optional<std::string_view>(placed.process->names[index]);
  };
  json.Field("cause", NameOf(gap.cause));
  json.Field("before", name(gap.before ? placed.gpu->work[*gap.before].name : 0));
  json.Field("after", name(gap.after ? placed.gpu->work[*gap.after].name : 0));
  json.Field("detail", name(gap.detail));
  json.Field("range", name(gap.range));
  json.Field("stream", gap.stream);
}

void WriteGpuFields(JsonWriter& json, const ProcessTimeline& process, const GpuTimeline& gpu,
                    size_t top) {
  json.Field("gpu", gpu.ordinal);
  json.Field("name", gpu.name);
  json.Field("kernel_ns", gpu.kernel_ns);
  json.Field("copy_ns", gpu.copy_ns);
  json.Field("idle_ns", gpu.idle_ns);
  json.Field("paused_ns", gpu.paused_ns);
  json.Field("before_first_ns", gpu.before_first_ns);
  json.Field("after_last_ns", gpu.after_last_ns);
  json.Field("kernel_overlap_ns", gpu.kernel_overlap_ns);
  json.Field("copy_overlap_ns", gpu.copy_overlap_ns);
  json.Field("streams", gpu.streams);
  json.Field("usual_gap_ns", gpu.usual_gap_ns);
  json.Field("graph_saving_ns", gpu.graph_saving_ns);
  json.Field("fusion_saving_ns", gpu.fusion_saving_ns);
  json.Field("short_kernels", gpu.short_kernels);
  json.Field("gap_count", gpu.gaps.size());
  json.Key("gap_groups").Objects(Top(gpu.groups, top), [&](const GapGroup& group) {
    json.Field("total_ns", group.total_ns);
    json.Field("count", group.count);
    json.Field("longest_ns", gpu.gaps[group.longest].duration_ns);
    WriteGapFields(json, {&process, &gpu, &gpu.gaps[group.longest]});
  });
  json.Key("clock_errors").Objects(gpu.clock_errors, [&](const ClockError& error) {
    json.Field("kind", NameOf(error.kind));
    json.Field("count", error.count);
    json.Field("largest_ns", error.largest_ns);
    json.Field("work", process.names[gpu.work[error.work].name]);
    json.Field("start_ns", gpu.work[error.work].start_ns);
  });
}

std::vector<PlacedGap> LongestGaps(const Timeline& timeline, size_t top) {
  std::vector<PlacedGap> gaps;
  for (const ProcessTimeline& process : timeline.processes) {
    for (const GpuTimeline& gpu : process.gpus) {
      for (const Gap& gap : Top(gpu.gaps, top)) gaps.push_back({&process, &gpu, &gap});
    }
  }
  std::stable_sort(gaps.begin(), gaps.end(), [](const PlacedGap& a, const PlacedGap& b) {
    return a.gap->duration_ns > b.gap->duration_ns;
  });
  gaps.resize(std::min(top, gaps.size()));
  return gaps;
}

}  // namespace

const char* NameOf(GapCause cause) {
  switch (cause) {
    case GapCause::kHost:
      return "host";
    case GapCause::kCopy:
      return "copy";
    case GapCause::kDependency:
      return "dependency";
    case GapCause::kLaunch:
      return "launch";
    case GapCause::kProfiler:
      return "profiler";
  }
  return "";
}

const char* NameOf(ClockError::Kind kind) {
  switch (kind) {
    case ClockError::Kind::kStreamOrder:
      return "stream_order";
    case ClockError::Kind::kBeforeIssue:
      return "before_issue";
    case ClockError::Kind::kAfterSync:
      return "after_sync";
  }
  return "";
}

void WriteTimelineJson(std::ostream& out, const Results& results, const Timeline& timeline,
                       const ReportOptions& options) {
  const size_t top = options.top == 0 ? kDefaultJsonGaps : options.top;
  JsonWriter json(out);
  json.Object([&] {
    json.Field("schema", 1);
    json.Key("processes").Objects(timeline.processes, [&](const ProcessTimeline& process) {
      const Process& info = results.processes[process.process];
      json.Field("program", info.program);
      json.Field("host", info.host);
      json.Field("pid", info.pid);
      json.Field("rank", info.rank);
      json.Field("wall_ns", process.wall_ns);
      json.Field("setup_ns", info.setup_ns);
      json.Key("gpus").Objects(
          process.gpus, [&](const GpuTimeline& gpu) { WriteGpuFields(json, process, gpu, top); });
    });
    json.Key("gaps").Objects(LongestGaps(timeline, top), [&](const PlacedGap& placed) {
      json.Field("start_ns", placed.gap->start_ns);
      json.Field("duration_ns", placed.gap->duration_ns);
      WriteGapFields(json, placed);
      json.Field("process", placed.process - timeline.processes.data());
      json.Field("gpu", placed.gpu->ordinal);
    });
    json.Key("warnings").Objects(timeline.warnings, [&](const Warning& warning) {
      json.Field("code", warning.code);
      json.Field("message", warning.message);
    });
  });
}

}  // namespace warpline::report
