#include "attribution/timeline/trace.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "symbolize/names.h"

namespace warpline::attribution {
namespace {

using recording::Activity;

bool IsOnGpu(const Activity& activity) { return activity.kind <= Activity::Kind::kMemset; }
bool HasTimes(const Activity& activity) { return activity.kind <= Activity::Kind::kProfiler; }

// CUPTI gives 0 as the times of work that had not ended. The upper limit leaves room for sums.
bool HasSaneTimes(const Activity& activity) {
  return activity.start_ns <= activity.end_ns && activity.end_ns > 0 &&
         activity.end_ns < uint64_t{1} << 62;
}

class TraceReader {
 public:
  TraceReader(const recording::Process& process, const Results& results, const KernelIndex& kernels)
      : process_(process), results_(results), kernels_(kernels) {}

  Trace Read() && {
    Intern("");
    std::vector<const Activity*> timed;
    for (const Activity& activity : process_.activities) {
      if (HasTimes(activity) && HasSaneTimes(activity)) timed.push_back(&activity);
    }
    // Of two that start together, the one that encloses the other comes first.
    std::stable_sort(timed.begin(), timed.end(), [](const Activity* a, const Activity* b) {
      return std::tie(a->start_ns, b->end_ns) < std::tie(b->start_ns, a->end_ns);
    });
    origin_ns_ = process_.info.start_ns;
    const auto first_work =
        std::ranges::find_if(timed, [](const Activity* each) { return IsOnGpu(*each); });
    if (first_work != timed.end()) origin_ns_ = std::min(origin_ns_, (*first_work)->start_ns);
    trace_.end_ns = std::max(origin_ns_, process_.info.end_ns) - origin_ns_;

    for (const Activity* activity : timed) {
      // What warpline did before collection began, as for `--start manual`, is no part of it.
      const bool is_early =
          activity->kind == Activity::Kind::kProfiler && activity->end_ns <= origin_ns_;
      if (!IsOnGpu(*activity) && !is_early) AddHostSpan(*activity);
    }
    for (const Activity* activity : timed) {
      if (IsOnGpu(*activity)) AddWork(*activity);
    }
    for (const Activity& activity : process_.activities) {
      if (activity.kind == Activity::Kind::kPause && HasSaneTimes(activity)) {
        trace_.pauses.push_back({SinceOrigin(activity.start_ns), SinceOrigin(activity.end_ns)});
      } else if (!HasTimes(activity) && activity.kind != Activity::Kind::kPause) {
        AddOrdering(activity);
      }
    }
    std::ranges::sort(trace_.pauses, {}, &Pause::start_ns);
    return std::move(trace_);
  }

 private:
  struct Label {
    uint32_t name = 0;
    std::optional<uint32_t> kernel;
  };

  uint64_t SinceOrigin(uint64_t ns) const { return ns - std::min(ns, origin_ns_); }

  uint32_t Intern(const std::string& name) {
    const auto [entry, is_new] = name_index_.try_emplace(name, trace_.timeline.names.size());
    if (is_new) {
      trace_.timeline.names.push_back(name);
      trace_.copying.push_back(absl::StrContains(name, "Memcpy") ||
                               absl::StrContains(name, "Memset"));
    }
    return entry->second;
  }

  Label LabelOf(const Activity& activity) {
    const auto [entry, is_new] = labels_.try_emplace({activity.kind, activity.name});
    Label& label = entry->second;
    if (!is_new) return label;
    const auto found = process_.names.find(activity.name);
    std::string name = found == process_.names.end() ? "" : found->second;
    if (activity.kind == Activity::Kind::kKernel) {
      if (const auto kernel = kernels_.find(name); kernel != kernels_.end()) {
        label.kernel = kernel->second;
      }
      name = label.kernel ? results_.kernels[*label.kernel].short_name : symbolize::ShortName(name);
      if (name.empty()) name = "unnamed kernel";
    } else if (activity.kind == Activity::Kind::kCopy) {
      name = name.empty() ? "copy" : "copy " + name;
    } else if (activity.kind == Activity::Kind::kMemset) {
      name = "memset";
    }
    label.name = Intern(name);
    return label;
  }

  bool CallNameHas(uint32_t call, const char* word) const {
    return absl::StrContains(trace_.timeline.names[trace_.timeline.host[call].name], word);
  }

  std::optional<uint32_t> CallOf(const Activity& activity) const {
    const auto call = calls_.find(activity.correlation);
    return call == calls_.end() ? std::nullopt : std::optional(call->second);
  }

  void AddHostSpan(const Activity& activity) {
    std::vector<HostSpan>& host = trace_.timeline.host;
    const uint32_t index = host.size();
    host.push_back({.name = LabelOf(activity).name,
                    .thread = activity.thread,
                    .start_ns = SinceOrigin(activity.start_ns),
                    .end_ns = SinceOrigin(activity.end_ns)});
    if (activity.kind == Activity::Kind::kRange) {
      host.back().kind = HostSpan::Kind::kRange;
    } else if (activity.kind == Activity::Kind::kProfiler) {
      host.back().kind = HostSpan::Kind::kProfiler;
    } else {
      if (CallNameHas(index, "Synchronize")) host.back().kind = HostSpan::Kind::kSync;
      if (activity.correlation != 0) calls_.try_emplace(activity.correlation, index);
    }
  }

  void AddWork(const Activity& activity) {
    const Label label = LabelOf(activity);
    const Work work{.kind = activity.kind == Activity::Kind::kKernel ? Work::Kind::kKernel
                            : activity.kind == Activity::Kind::kCopy ? Work::Kind::kCopy
                                                                     : Work::Kind::kMemset,
                    .in_graph = (activity.flags & Activity::kGraphNode) != 0,
                    .name = label.name,
                    .stream = activity.stream,
                    .kernel = label.kernel,
                    .call = CallOf(activity),
                    .start_ns = activity.start_ns - origin_ns_,
                    .end_ns = activity.end_ns - origin_ns_,
                    .bytes = activity.bytes};
    trace_.work.push_back(
        {.work = work,
         .gpu = activity.gpu,
         .may_overlap_previous = (activity.flags & Activity::kMayOverlapPrevious) != 0});
    // Of the copies that are not asynchronous, only those to the host promise to have ended.
    if (work.call && !work.in_graph && trace_.timeline.names[work.name] == "copy device to host" &&
        CallNameHas(*work.call, "Memcpy") && !CallNameHas(*work.call, "Async")) {
      trace_.timeline.host[*work.call].kind = HostSpan::Kind::kSync;
    }
  }

  void AddOrdering(const Activity& activity) {
    const std::optional<uint32_t> call = CallOf(activity);
    // A query is reported like a wait, but returns whether or not the work has ended.
    if (!call || CallNameHas(*call, "Query")) return;
    trace_.orderings.push_back(
        {activity.kind, *call, activity.gpu, activity.stream, activity.event});
    if (activity.kind >= Activity::Kind::kSyncEvent) {
      trace_.timeline.host[*call].kind = HostSpan::Kind::kSync;
    }
  }

  const recording::Process& process_;
  const Results& results_;
  const KernelIndex& kernels_;
  uint64_t origin_ns_ = 0;
  Trace trace_;
  absl::flat_hash_map<std::string, uint32_t> name_index_;
  absl::flat_hash_map<std::pair<Activity::Kind, uint32_t>, Label> labels_;
  absl::flat_hash_map<uint32_t, uint32_t> calls_;  // By correlation.
};

}  // namespace

uint64_t PausedWithin(std::span<const Pause> pauses, uint64_t begin_ns, uint64_t end_ns) {
  auto pause = std::ranges::upper_bound(pauses, begin_ns, {}, &Pause::start_ns);
  if (pause != pauses.begin()) --pause;
  uint64_t ns = 0;
  for (uint64_t now = begin_ns; pause != pauses.end() && pause->start_ns < end_ns; ++pause) {
    const uint64_t from = std::max(now, pause->start_ns);
    now = std::max(from, std::min(end_ns, pause->end_ns));
    ns += now - from;
  }
  return ns;
}

Trace ReadTrace(const recording::Process& process, const Results& results,
                const KernelIndex& kernels) {
  return TraceReader(process, results, kernels).Read();
}

}  // namespace warpline::attribution
