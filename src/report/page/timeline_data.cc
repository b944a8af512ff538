#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "report/page/page_data.h"
#include "report/selection.h"
#include "report/timeline.h"

namespace warpline::report {
namespace {

// Of about 35 bytes each. The host and the GPUs each get this many, over all processes.
constexpr size_t kMostPageSpans = 100'000;
constexpr size_t kMostPageGapGroups = 100;
constexpr size_t kMostLanesOfAKind = 24;  // Further streams, or threads, share one.
constexpr size_t kMostRangeLanes = 4;     // Deeper ranges are drawn over their parents.

struct PageSpan {
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  const char* kind = "";
  uint32_t name = 0;
  std::optional<uint32_t> kernel;
};

struct PageLane {
  std::string label;
  std::vector<PageSpan> spans;  // By start.
};

// The lanes of one process, up to the time at which they have grown too large.
class PageLanes {
 public:
  PageLanes(const ProcessTimeline& process, size_t most_spans)
      : process_(process), names_(process.names) {
    if (process.host.size() > most_spans) end_ns_ = process.host[most_spans].start_ns;
    for (const GpuTimeline& gpu : process.gpus) {
      const size_t most = most_spans / process.gpus.size();
      if (gpu.work.size() > most) end_ns_ = std::min(end_ns_, gpu.work[most].start_ns);
    }
    for (const GpuTimeline& gpu : process.gpus) AddGpu(gpu);
    AddHost();
  }

  void WriteFields(JsonWriter& json) const {
    json.Field("cut", end_ns_ == UINT64_MAX ? std::nullopt : std::optional(end_ns_));
    json.Field("firstWork", std::min(first_work_ns_, last_work_ns_));
    json.Field("lastWork", last_work_ns_);
    json.Key("names").Values(names_);
    json.Key("lanes").Objects(lanes_, [&](const PageLane& lane) {
      json.Field("label", lane.label);
      json.Key("spans").Array(lane.spans, [&](const PageSpan& span) {
        json.Array([&] {
          json.Value(span.start_ns);
          json.Value(span.end_ns - span.start_ns);
          json.Value(span.kind);
          json.Value(span.name);
          if (span.kernel) json.Value(*span.kernel);
        });
      });
    });
  }

 private:
  // `lanes` are by stream or thread, and the shared one comes last.
  static uint64_t LaneKey(const auto& lanes, uint32_t id) {
    return lanes.size() < kMostLanesOfAKind || lanes.contains(id) ? id : UINT64_MAX;
  }

  static std::string LaneLabel(const std::string& kind, uint64_t key) {
    return key == UINT64_MAX ? kind + "s, the rest" : absl::StrCat(kind, " ", key);
  }

  void AddGpu(const GpuTimeline& gpu) {
    const std::string prefix = absl::StrCat("GPU ", gpu.ordinal, " ");
    std::map<uint64_t, std::vector<PageSpan>> streams;
    for (const Work& work : gpu.work) {
      if (work.start_ns >= end_ns_) break;
      first_work_ns_ = std::min(first_work_ns_, work.start_ns);
      last_work_ns_ = std::max(last_work_ns_, work.end_ns);
      streams[LaneKey(streams, work.stream)].push_back(
          {work.start_ns, work.end_ns, work.kind == Work::Kind::kKernel ? "kernel" : "copy",
           work.name, work.kernel});
    }
    // A gap in which only one stream stood still is drawn in that stream's lane.
    std::vector<PageSpan> gaps;
    for (const Gap& gap : gpu.gaps) {
      if (gap.start_ns >= end_ns_) continue;
      const auto [reason, is_new] = reasons_.try_emplace(GapReason(process_, gap), names_.size());
      if (is_new) names_.push_back(reason->first);
      (gap.stream ? streams[LaneKey(streams, *gap.stream)] : gaps)
          .push_back({gap.start_ns, gap.start_ns + gap.duration_ns, "gap", reason->second});
    }
    for (auto& [key, spans] : streams) AddLane(LaneLabel(prefix + "stream", key), std::move(spans));
    AddLane(prefix + "gaps", std::move(gaps));
  }

  void AddLane(std::string label, std::vector<PageSpan> spans) {
    std::ranges::stable_sort(spans, {}, &PageSpan::start_ns);
    lanes_.push_back({std::move(label), std::move(spans)});
  }

  void AddHost() {
    struct Thread {
      std::vector<uint64_t> open_ranges;  // When each ends.
      std::array<std::vector<PageSpan>, kMostRangeLanes> ranges;
      std::vector<PageSpan> calls;
    };
    std::map<uint64_t, Thread> threads;
    for (const HostSpan& span : process_.host) {
      if (span.start_ns >= end_ns_) break;
      Thread& thread = threads[LaneKey(threads, span.thread)];
      if (span.kind != HostSpan::Kind::kRange) {
        const char* kind = span.kind == HostSpan::Kind::kProfiler ? "profiler"
                           : span.kind == HostSpan::Kind::kSync   ? "sync"
                                                                  : "call";
        thread.calls.push_back({span.start_ns, span.end_ns, kind, span.name});
        continue;
      }
      std::vector<uint64_t>& open = thread.open_ranges;
      while (!open.empty() && open.back() <= span.start_ns) open.pop_back();
      thread.ranges[std::min(open.size(), kMostRangeLanes - 1)].push_back(
          {span.start_ns, span.end_ns, "range", span.name});
      open.push_back(span.end_ns);
    }
    for (auto& [key, thread] : threads) {
      std::string label = LaneLabel("Thread", key);
      for (std::vector<PageSpan>& ranges : thread.ranges) {
        if (!ranges.empty()) lanes_.push_back({std::exchange(label, ""), std::move(ranges)});
      }
      if (!thread.calls.empty()) lanes_.push_back({label, std::move(thread.calls)});
    }
  }

  const ProcessTimeline& process_;
  std::vector<std::string> names_;  // The process's, then the reasons for gaps.
  std::map<std::string, uint32_t> reasons_;
  std::vector<PageLane> lanes_;
  uint64_t end_ns_ = UINT64_MAX;
  uint64_t first_work_ns_ = UINT64_MAX;
  uint64_t last_work_ns_ = 0;
};

void WritePageGpu(JsonWriter& json, const ProcessTimeline& process, const GpuTimeline& gpu) {
  json.Field("name", absl::StrCat("GPU ", gpu.ordinal, gpu.name.empty() ? "" : " · ", gpu.name));
  json.Field("kernels", gpu.kernel_ns);
  json.Field("copies", gpu.copy_ns);
  json.Field("idle", gpu.idle_ns);
  json.Field("overlap", gpu.kernel_overlap_ns);
  json.Field("usualGap", gpu.usual_gap_ns);
  json.Field("graphSaving", gpu.graph_saving_ns);
  json.Field("fusionSaving", gpu.fusion_saving_ns);
  const auto name_of = [&](std::optional<uint32_t> work) {
    return work ? process.names[gpu.work[*work].name] : "(idle)";
  };
  json.Key("gaps").Objects(Top(gpu.groups, kMostPageGapGroups), [&](const GapGroup& group) {
    const Gap& gap = gpu.gaps[group.longest];
    json.Field("total", group.total_ns);
    json.Field("count", group.count);
    json.Field("start", gap.start_ns);
    json.Field("length", gap.duration_ns);
    json.Field("cause", NameOf(gap.cause));
    json.Field("reason", GapReason(process, gap));
    json.Field("before", name_of(gap.before));
    json.Field("after", name_of(gap.after));
  });
}

}  // namespace

void WriteTimelineBlock(std::ostream& out, const Timeline& timeline, const Results& results) {
  WriteBlock(out, "timeline", [&](JsonWriter& json) {
    json.Object([&] {
      WriteWarningsField(json, timeline.warnings);
      json.Key("processes").Objects(timeline.processes, [&](const ProcessTimeline& process) {
        json.Field("name", TimelineProcessName(results.processes[process.process]));
        json.Field("wall", process.wall_ns);
        json.Key("gpus").Objects(process.gpus,
                                 [&](const GpuTimeline& gpu) { WritePageGpu(json, process, gpu); });
        PageLanes(process, kMostPageSpans / timeline.processes.size()).WriteFields(json);
      });
    });
  });
}

}  // namespace warpline::report
