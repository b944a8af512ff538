#include "inject/injected.h"

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <utility>

#include "base/clock.h"
#include "cuda/problem.h"
#include "recording/loss.h"
#include "recording/merge.h"
#include "sampling/recorder.h"
#include "sampling/this_process.h"

namespace warpline::inject {

Injected::Injected(const sampling::LauncherRequest& request)
    : pid_(getpid()),
      manual_start_(request.options.manual_start),
      path_(request.parts_folder / (sampling::PartName() + ".wlp")),
      ledger_(sampling::LaunchLedger::Open(request.ledger)) {
  auto collector = sampling::Collector::Start({
      .options = request.options,
      .counts_only = request.counts_only,
      .counted_shapes = sampling::ReadCountedShapes(request.parts_folder),
      .reads_counters = request.reads_counters,
      .captures_sources = request.captures_sources,
      .inside_driver_init = true,
      .sink = [this](recording::Recording later) { Write(std::move(later)); },
      .ledger = ledger_.get(),
      .on_window =
          [this, watched = request.counts_only](bool open) {
            if (watched) MarkWindow(open);
          },
  });
  if (collector.ok()) {
    collector_ = *std::move(collector);
    return;
  }
  recording::ProcessInfo process = sampling::DescribeThisProcess();
  absl::Status why = collector.status();
  if (request.reads_counters) {
    process.collect = recording::Collect::kCounters;
    why = cuda::InCountersRun(cuda::ToProblem(why).message);
  }
  sampling::Recorder failure(std::move(process));
  failure.AddProblem(why);
  failure.MarkEnd();
  Write(failure.Take());
}

void Injected::Write(recording::Recording later) {
  const MutexLock lock(mutex_);
  if (joined_) recording::Merge(*joined_, later);
  recording::Merge(unwritten_, std::move(later));
  absl::Status status;
  if (writer_ == nullptr) {
    auto created = recording::Writer::Create(path_);
    status = created.status();
    if (created.ok()) writer_ = *std::move(created);
  }
  if (status.ok()) status = writer_->Append(unwritten_);
  if (status.ok()) {
    unwritten_ = {};
    return;
  }
  // Of all the facts, only the timeline grows with time.
  for (auto& [id, process] : unwritten_.processes) {
    if (process.activities.empty()) continue;
    unwritten_.losses[std::string(recording::loss::kUnwrittenActivities.code)] +=
        std::exchange(process.activities, {}).size();
  }
  if (!std::exchange(complained_, true)) {
    unlink((path_.parent_path() / sampling::kAllWrittenFile).c_str());
    std::fprintf(stderr, "warpline: %s The program runs on; its recording may be partial.\n",
                 std::string(status.message()).c_str());
  }
}

void Injected::MarkWindow(bool open) const {
  const std::string marker = path_.string() + sampling::kCountingSuffix;
  if (open) {
    const std::ofstream file(marker);
  } else {
    unlink(marker.c_str());
  }
}

bool Injected::Join() {
  if (getpid() != pid_) return false;
  if (collector_ != nullptr) collector_->Flush();
  {
    const MutexLock lock(mutex_);
    if (joined_) return false;
    joined_.emplace();
    joined_ns_ = NowNs();
  }
  if (collector_ != nullptr && manual_start_) collector_->Resume();
  return true;
}

bool Injected::Leave(const char* path) {
  if (getpid() != pid_) return false;
  if (collector_ != nullptr) {
    if (manual_start_) collector_->Pause();
    collector_->Flush();
  }
  const MutexLock lock(mutex_);
  std::optional<recording::Recording> stretch = std::exchange(joined_, std::nullopt);
  if (!stretch || path == nullptr) return stretch.has_value();

  // What is said only once in a process may have been said before the stretch.
  absl::StatusOr<recording::Recording> whole = recording::Load(path_);
  if (!whole.ok()) return false;
  stretch->cubins.merge(whole->cubins);
  stretch->sources.merge(whole->sources);
  stretch->cubin_notes.merge(whole->cubin_notes);
  stretch->counts.merge(whole->counts);
  stretch->problems.merge(whole->problems);
  stretch->host_frames.merge(whole->host_frames);
  stretch->host_stacks.merge(whole->host_stacks);
  for (auto& [id, process] : stretch->processes) {
    recording::Process& earlier = whole->processes[id];
    process.names.merge(earlier.names);
    for (auto& [ordinal, gpu] : process.gpus) gpu.device = earlier.gpus[ordinal].device;
    process.info.start_ns = joined_ns_;
    process.info.complete = true;
  }
  // Each kernel that ran is listed in `uncounted`, though a graph's may lack its cubin there.
  std::erase_if(stretch->counts, [&](const auto& counted) {
    const recording::FunctionKey& kernel = counted.first.kernel;
    return !stretch->uncounted.contains(kernel) &&
           !stretch->uncounted.contains({recording::kUnknownCubin, kernel.name});
  });
  return recording::Save(*stretch, path).ok();
}

}  // namespace warpline::inject
