#include "attribution/timeline/analyze.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "attribution/attribute.h"
#include "attribution/timeline/gaps.h"
#include "attribution/timeline/order.h"
#include "attribution/timeline/trace.h"
#include "attribution/warnings.h"
#include "recording/loss.h"

namespace warpline::attribution {
namespace {

// Splits the wall time by what was running. gpu.work is by start, and not empty.
void AddUpUsage(uint64_t wall_ns, std::span<const Pause> pauses, GpuTimeline& gpu) {
  using End = std::pair<uint64_t, bool>;  // And whether it is a kernel's.
  std::priority_queue<End, std::vector<End>, std::greater<>> running;
  size_t kernels = 0;
  uint64_t now = 0;
  const auto pass = [&](uint64_t until) {
    const uint64_t paused_ns = running.empty() ? PausedWithin(pauses, now, until) : 0;
    const uint64_t ns = until - std::exchange(now, until) - paused_ns;
    gpu.paused_ns += paused_ns;
    const bool copying = running.size() > kernels;
    (kernels > 0 ? gpu.kernel_ns : copying ? gpu.copy_ns : gpu.idle_ns) += ns;
    if (kernels > 1) gpu.kernel_overlap_ns += ns;
    if (kernels > 0 && copying) gpu.copy_overlap_ns += ns;
  };
  const auto end_until = [&](uint64_t until) {
    for (; !running.empty() && running.top().first <= until; running.pop()) {
      pass(running.top().first);
      if (running.top().second) --kernels;
    }
  };
  for (const Work& work : gpu.work) {
    end_until(work.start_ns);
    pass(work.start_ns);
    running.emplace(work.end_ns, work.kind == Work::Kind::kKernel);
    if (work.kind == Work::Kind::kKernel) ++kernels;
  }
  end_until(wall_ns);
  gpu.before_first_ns =
      gpu.work.front().start_ns - PausedWithin(pauses, 0, gpu.work.front().start_ns);
  gpu.after_last_ns = wall_ns - now - PausedWithin(pauses, now, wall_ns);
  pass(wall_ns);
}

std::vector<ClockError> ListClockErrors(std::span<const TracedWork> work) {
  std::vector<ClockError> errors;
  for (const ClockError::Kind kind :
       {ClockError::Kind::kStreamOrder, ClockError::Kind::kBeforeIssue,
        ClockError::Kind::kAfterSync}) {
    ClockError error{.kind = kind};
    for (uint32_t i = 0; i < work.size(); ++i) {
      const uint64_t ns = work[i].clock_error_ns[static_cast<size_t>(kind)];
      if (ns > 0) ++error.count;
      if (ns > error.largest_ns) std::tie(error.largest_ns, error.work) = std::pair(ns, i);
    }
    if (error.count > 0) errors.push_back(error);
  }
  return errors;
}

// `cut_short` is whether collection went on after the timeline was full.
ProcessTimeline AnalyzeTrace(const recording::Process& process, bool cut_short, Trace trace) {
  EnforceOrder(trace);
  std::stable_sort(trace.work.begin(), trace.work.end(), [](const auto& a, const auto& b) {
    return std::tie(a.gpu, a.work.start_ns) < std::tie(b.gpu, b.work.start_ns);
  });
  ProcessTimeline& timeline = trace.timeline;
  timeline.wall_ns = cut_short ? 0 : trace.end_ns;
  for (const TracedWork& traced : trace.work) {
    timeline.wall_ns = std::max(timeline.wall_ns, traced.work.end_ns);
  }
  const HostThreads threads = IndexThreads(trace);
  for (auto begin = trace.work.begin(); begin != trace.work.end();) {
    const auto end = std::partition_point(
        begin, trace.work.end(), [&](const auto& other) { return other.gpu == begin->gpu; });
    const std::span<const TracedWork> work(begin, end);
    GpuTimeline& gpu = timeline.gpus.emplace_back();
    gpu.ordinal = begin->gpu;
    if (const auto known = process.gpus.find(gpu.ordinal); known != process.gpus.end()) {
      gpu.name = known->second.device.name;
    }
    gpu.work.reserve(work.size());
    for (const TracedWork& traced : work) gpu.work.push_back(traced.work);
    AddUpUsage(timeline.wall_ns, trace.pauses, gpu);
    FindGaps(work, timeline.host, threads, trace.pauses, gpu);
    gpu.clock_errors = ListClockErrors(work);
    begin = end;
  }
  return std::move(timeline);
}

absl::Status WhyNoTimeline(const recording::Recording& recording) {
  const bool traced = std::any_of(
      recording.processes.begin(), recording.processes.end(),
      [](const auto& entry) { return entry.second.info.collect == recording::Collect::kTimeline; });
  if (!traced) {
    return absl::NotFoundError(
        "The recording has no timeline. Make one with `warpline run --collect timeline`, or with "
        "--rerun.");
  }
  return absl::NotFoundError(absl::StrCat(
      "The timeline holds no kernel or copy. ",
      recording.problems.empty()
          ? "Check that the program reached its CUDA work, and any --kernel, --skip or --start."
          : recording.problems.begin()->message));
}

bool IsAboutSamples(const Warning& warning) {
  namespace loss = recording::loss;
  const std::array losses{loss::kDroppedSamples, loss::kOverflow, loss::kFailedRead,
                          loss::kForeignSamples};
  return std::any_of(losses.begin(), losses.end(),
                     [&](const recording::LossInfo& info) { return info.code == warning.code; });
}

void WarnOfTimeline(Timeline& timeline) {
  uint64_t errors = 0;
  uint64_t largest_ns = 0;
  uint64_t without_call = 0;
  for (const ProcessTimeline& process : timeline.processes) {
    for (const GpuTimeline& gpu : process.gpus) {
      for (const ClockError& error : gpu.clock_errors) {
        errors += error.count;
        largest_ns = std::max(largest_ns, error.largest_ns);
      }
      for (const Work& work : gpu.work) without_call += work.call ? 0 : 1;
    }
  }
  if (errors > 0) {
    timeline.warnings.push_back(
        {"clock_error",
         absl::StrFormat(
             "The clocks disagree by up to %.1f µs (impossible times: %d). Work was moved so that "
             "this does not show as overlap. Durations hold, but gaps shorter than the error, and "
             "their causes, do not. Record again; if it stays, check that the host's clock is not "
             "being adjusted.",
             static_cast<double>(largest_ns) / 1e3, errors)});
  }
  if (without_call > 0) {
    timeline.warnings.push_back(
        {"calls_missing",
         absl::StrCat("The issuing call is missing for ", without_call,
                      " of the kernels and copies, as it is for work issued before collection "
                      "began. The gaps before them are judged by their length alone."),
         true});
  }
}

}  // namespace

absl::StatusOr<Timeline> AnalyzeTimeline(const recording::Recording& recording,
                                         const Results& results) {
  KernelIndex kernels;
  for (uint32_t i = 0; i < results.kernels.size(); ++i) {
    const auto [entry, is_new] = kernels.try_emplace(results.kernels[i].mangled_name, i);
    if (!is_new) entry->second.reset();
  }
  const auto past_limit =
      recording.losses.find(std::string(recording::loss::kActivitiesPastLimit.code));
  const bool cut_short = past_limit != recording.losses.end() && past_limit->second > 0;

  Timeline timeline;
  const std::vector<const recording::Process*> processes = TimedProcesses(recording);
  for (uint32_t i = 0; i < processes.size(); ++i) {
    Trace trace = ReadTrace(*processes[i], results, kernels);
    if (trace.work.empty()) continue;
    timeline.processes.push_back(AnalyzeTrace(*processes[i], cut_short, std::move(trace)));
    timeline.processes.back().process = i;
  }
  if (timeline.processes.empty()) return WhyNoTimeline(recording);
  timeline.warnings = CollectionWarnings(recording);
  std::erase_if(timeline.warnings, IsAboutSamples);
  WarnOfTimeline(timeline);
  return timeline;
}

}  // namespace warpline::attribution
