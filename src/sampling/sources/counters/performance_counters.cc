#include "sampling/sources/counters/performance_counters.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/log.h"
#include "cuda/problem.h"

namespace warpline::sampling {

PerformanceCounters::PerformanceCounters(const SourceEnvironment& environment)
    : environment_(environment),
      trace_(environment.api, environment.registry.kernels),
      samplers_(environment, trace_) {
  environment.registry.contexts.ExcludeSampling();
}

bool PerformanceCounters::PrepareFor(ProgramCall& call, const Submission& submission) {
  if (!submission.wanted || !samplers_.EnableFor(call.locks, *submission.context)) return false;
  if (!thread_started_.exchange(true)) thread_.Add([this] { SampleUntilEnd(); });
  return true;
}

void PerformanceCounters::BeforeLaunch(ProgramCall& call) {
  DirectLaunch& launch = call.launch;
  trace_.NoteLaunch({.correlation = call.correlation,
                     .passed_over = launch.passed_over,
                     .kernel = launch.kernel});
  if (!PrepareFor(call, launch)) return;
  LoadAheadOfLaunch(environment_.api, launch);  // Loading can outlast a window.
  pacer_.BeforeLaunch(launch.details.function);
}

void PerformanceCounters::OnCubin(const ProgramCall& call, std::string_view /*cubin*/) {
  trace_.NoteLaunch({.correlation = call.correlation, .kernel = call.launch.kernel});
}

void PerformanceCounters::BeforeCall(ProgramCall& call) {
  const GraphLaunch& launch = call.graph_launch;
  if (launch.context == nullptr) return;
  trace_.NoteLaunch({.correlation = call.correlation, .passed_over = launch.passed_over});
  if (PrepareFor(call, launch)) pacer_.BeforeLaunch(launch.graph);
}

void PerformanceCounters::SampleUntilEnd() {
  constexpr auto kControlWait = std::chrono::milliseconds(100);
  const Supervisor& supervisor = environment_.supervisor;
  ThreadLocks locks(environment_.locks);
  for (bool busy = true; pacer_.AwaitTurn(busy) && supervisor.IsLive();) {
    const auto control = locks.TryControl(After(kControlWait));
    // It is not known whether starting a window is safe during a stream capture.
    busy = control && supervisor.WantsFacts() && !environment_.registry.captures.any() &&
           SampleWindow(*control);
  }
}

bool PerformanceCounters::SampleWindow(const Control& control) {
  auto by_gpu = samplers_.SampleWindow(control, [this] { pacer_.KeepWindowOpen(); });
  bool busy = false;
  const MutexLock lock(mutex_);
  for (auto& [gpu, samples] : by_gpu) {
    busy |= std::ranges::any_of(samples, &cuda::PmSample::HasActiveSms);
    windows_.Add(gpu, std::move(samples));
  }
  return busy;
}

void PerformanceCounters::Settle(const Control& control, bool forced) {
  const WorkTrace::News news = trace_.Flush(control, forced);
  if (news.has_holes) Log("counters", "the trace has holes, so the waiting windows are dropped");
  const MutexLock lock(mutex_);
  windows_.Settle(news, join_);
}

void PerformanceCounters::Stop(const Control& control, const Exclusive* exclusive,
                               Deadline deadline) {
  // The work that is still queued is wanted too. Our thread cannot have control meanwhile.
  const auto is_busy = [&](uint32_t gpu) {
    return !samplers_.IsIdle(*exclusive, gpu, After(std::chrono::milliseconds(1)));
  };
  while (exclusive != nullptr && !environment_.registry.captures.any() && Clock::now() < deadline &&
         std::ranges::any_of(samplers_.Sampled(), is_busy)) {
    SampleWindow(control);
  }
  Settle(control, /*forced=*/false);
  if (!environment_.supervisor.IsLive()) Settle(control, /*forced=*/true);
}

bool PerformanceCounters::StopThreads(Deadline deadline) {
  pacer_.End();
  return thread_.Stop(deadline);
}

void PerformanceCounters::Release(const Exclusive& exclusive) {
  trace_.Disable(exclusive);
  samplers_.Release(exclusive);
}

void PerformanceCounters::Publish(Publication& publication) {
  const bool is_last = publication.occasion == Publication::Occasion::kLast;
  // The profiled run has all the rest, and nothing here may be taken for a fact about that run.
  recording::Recording& facts = publication.recording;
  std::set<recording::Problem> problems = std::move(facts.problems);
  facts = {.processes = std::move(facts.processes)};
  facts.processes.begin()->second.gpus.clear();

  MutexLock lock(mutex_);
  facts.counters = join_.Take(is_last);
  if (is_last && thread_started_ && !join_.gave_figures()) {
    problems.insert({.message = "No kernel could be measured. One must run alone on the GPU, and "
                                "last over 60 us if other work follows it closely."});
  }
  std::vector<std::string> lines;
  if (is_last && LogIsOn()) {
    lines = join_.Describe();
    lines.push_back(windows_.Describe());
  }
  lock.Unlock();
  for (const std::string& line : lines) Log("counters", line);
  for (const recording::Problem& problem : problems) {
    facts.problems.insert(cuda::ToProblem(cuda::InCountersRun(problem.message)));
  }
}

}  // namespace warpline::sampling
