// Each process and each of its GPUs is a "process" of the trace; threads and streams are its
// tracks.

#include <map>
#include <ostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "report/json_writer.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/selection.h"
#include "report/timeline.h"

namespace warpline::report {
namespace {

constexpr size_t kPerfettoHotLines = 3;
constexpr size_t kMaxPerfettoLanes = 64;
// The others are plain to see as the space between slices.
constexpr size_t kPerfettoGaps = 1000;

std::string HottestLines(const Results& results, const Kernel& kernel) {
  std::vector<std::string> parts;
  const std::vector<uint32_t> ranked = LinesByCausedTime(kernel);
  for (const uint32_t index : Top(ranked, kPerfettoHotLines)) {
    const Line& line = kernel.lines[index];
    if (!line.location || line.cost.caused_ns == 0) continue;
    parts.push_back(absl::StrCat(LineName(results, line), " ",
                                 Percent(ShareOfKernel(kernel, line.cost.caused_ns))));
  }
  return absl::StrJoin(parts, ", ");
}

class PerfettoWriter {
 public:
  PerfettoWriter(std::ostream& out, const Results& results) : json_(out), results_(results) {
    for (const Kernel& kernel : results.kernels) hottest_.push_back(HottestLines(results, kernel));
  }

  void Write(const Timeline& timeline) {
    json_.Object([&] {
      json_.Field("displayTimeUnit", "ns");
      json_.Key("traceEvents").Array(timeline.processes, [&](const ProcessTimeline& process) {
        WriteHost(process);
        for (const GpuTimeline& gpu : process.gpus) WriteGpu(process, gpu);
        first_flow_ += process.host.size();
      });
    });
  }

 private:
  struct Lane {
    uint32_t track = 0;
    std::vector<uint64_t> open_until;
  };

  void WriteName(const char* what, uint32_t track, const std::string& name) {
    json_.Object([&] {
      json_.Field("ph", "M");
      json_.Field("name", what);
      json_.Field("pid", group_);
      json_.Field("tid", track);
      json_.Key("args").Object([&] { json_.Field("name", name); });
    });
  }

  void BeginGroup(const std::string& name) {
    group_ = ++last_id_;
    lanes_.clear();
    WriteName("process_name", group_, name);
  }

  // Slices of one track must nest, so one that overlaps another goes to a further lane.
  uint32_t TrackFor(const std::string& name, uint64_t start_ns, uint64_t end_ns, bool may_nest) {
    std::vector<Lane>& lanes = lanes_[name];
    for (Lane& lane : lanes) {
      std::vector<uint64_t>& open = lane.open_until;
      while (!open.empty() && open.back() <= start_ns) open.pop_back();
      if (open.empty() || (may_nest && end_ns <= open.back())) {
        open.push_back(end_ns);
        return lane.track;
      }
    }
    if (lanes.size() < kMaxPerfettoLanes) {
      lanes.push_back({++last_id_, {end_ns}});
      WriteName("thread_name", last_id_,
                lanes.size() == 1 ? name : absl::StrCat(name, " (", lanes.size(), ")"));
    }
    return lanes.back().track;
  }

  template <typename WriteMore>
  void WriteSlice(uint32_t track, const char* category, const std::string& name, uint64_t start_ns,
                  uint64_t end_ns, const WriteMore& write_more) {
    json_.Object([&] {
      json_.Field("ph", "X");
      json_.Field("cat", category);
      json_.Field("name", name);
      json_.Field("pid", group_);
      json_.Field("tid", track);
      json_.Field("ts", static_cast<double>(start_ns) / 1e3);
      json_.Field("dur", static_cast<double>(end_ns - start_ns) / 1e3);
      write_more();
    });
  }

  void WriteFlow(const char* direction, uint64_t call) {
    json_.Field("bind_id", absl::StrCat("0x", absl::Hex(first_flow_ + call)));
    json_.Field(direction, true);
  }

  void WriteHost(const ProcessTimeline& process) {
    BeginGroup(TimelineProcessName(results_.processes[process.process]));
    std::vector<bool> issues(process.host.size());
    for (const GpuTimeline& gpu : process.gpus) {
      for (const Work& work : gpu.work) {
        if (work.call) issues[*work.call] = true;
      }
    }
    for (size_t i = 0; i < process.host.size(); ++i) {
      const HostSpan& span = process.host[i];
      const char* category = span.kind == HostSpan::Kind::kCall    ? "call"
                             : span.kind == HostSpan::Kind::kSync  ? "sync"
                             : span.kind == HostSpan::Kind::kRange ? "nvtx"
                                                                   : "profiler";
      const uint32_t track =
          TrackFor(absl::StrCat("thread ", span.thread), span.start_ns, span.end_ns, true);
      WriteSlice(track, category, process.names[span.name], span.start_ns, span.end_ns, [&] {
        if (issues[i]) WriteFlow("flow_out", i);
      });
    }
  }

  void WriteGpu(const ProcessTimeline& process, const GpuTimeline& gpu) {
    BeginGroup(absl::StrCat("GPU ", gpu.ordinal, gpu.name.empty() ? "" : " ", gpu.name, " of ",
                            TimelineProcessName(results_.processes[process.process])));
    for (const Work& work : gpu.work) {
      const char* category = work.kind == Work::Kind::kKernel ? "kernel"
                             : work.kind == Work::Kind::kCopy ? "copy"
                                                              : "memset";
      const uint32_t track =
          TrackFor(absl::StrCat("stream ", work.stream), work.start_ns, work.end_ns, false);
      WriteSlice(track, category, process.names[work.name], work.start_ns, work.end_ns, [&] {
        if (work.call) WriteFlow("flow_in", *work.call);
        json_.Key("args").Object([&] { WriteWorkArguments(work); });
      });
    }
    WriteGaps(process, gpu);
  }

  void WriteWorkArguments(const Work& work) {
    if (work.kernel) {
      if (!hottest_[*work.kernel].empty()) json_.Field("hottest lines", hottest_[*work.kernel]);
      const std::string& verdict = results_.kernels[*work.kernel].verdict.summary;
      if (!verdict.empty()) json_.Field("verdict", verdict);
    }
    if (work.bytes > 0) json_.Field("bytes", work.bytes);
    if (work.in_graph) json_.Field("graph node", true);
    if (work.moved_ns > 0) json_.Field("moved by a clock error, ns", work.moved_ns);
  }

  void WriteGaps(const ProcessTimeline& process, const GpuTimeline& gpu) {
    std::multimap<uint64_t, const Gap*> by_start;
    for (const Gap& gap : Top(gpu.gaps, kPerfettoGaps)) by_start.emplace(gap.start_ns, &gap);
    for (const auto& entry : by_start) {
      const Gap& gap = *entry.second;
      const uint64_t end_ns = gap.start_ns + gap.duration_ns;
      const std::string track =
          gap.stream ? absl::StrCat("stream ", *gap.stream, " waits") : "gaps";
      WriteSlice(TrackFor(track, gap.start_ns, end_ns, false), "gap", NameOf(gap.cause),
                 gap.start_ns, end_ns, [&] {
                   json_.Key("args").Object([&] { json_.Field("why", GapReason(process, gap)); });
                 });
    }
  }

  JsonWriter json_;
  const Results& results_;
  std::vector<std::string> hottest_;  // By kernel.
  uint32_t last_id_ = 0;              // Of a group or a track.
  uint32_t group_ = 0;
  uint64_t first_flow_ = 1;
  std::map<std::string, std::vector<Lane>> lanes_;
};

}  // namespace

void WriteTimelinePerfetto(std::ostream& out, const Results& results, const Timeline& timeline,
                           const ReportOptions& /*options*/) {
  PerfettoWriter(out, results).Write(timeline);
}

}  // namespace warpline::report
