#include "inject/attachment.h"

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cuda/attach.h"
#include "cuda/problem.h"
#include "inject/exit_guard.h"

namespace warpline::inject {
namespace {

// Long enough to see a launch in each context that a busy server uses, and for WatchAll.
constexpr auto kNotingTime = std::chrono::milliseconds(20);

// How long the program runs between the two holds with which a recording begins.
constexpr auto kRestTime = std::chrono::milliseconds(100);

// After CUPTI has left by itself, attaching it again has crashed or hung the process.
constinit std::atomic<bool> cupti_has_left = false;

absl::Status NotAttached(const absl::Status& why) {
  if (absl::IsCancelled(why)) return cuda::Error("attach_cut_short", "It was about to end.");
  const recording::Problem problem = cuda::ToProblem(why);
  return cuda::Error(
      problem.code,
      absl::StrCat("It was not safe to attach, because ", problem.message,
                   ". The program runs on as before. If that does not pass, profile the program "
                   "from its start, with `warpline run`."));
}

}  // namespace

Attachment::Attachment(cuda::CallWatch& watch) : watch_(watch) { watch_.WatchAll(true); }

Attachment::~Attachment() { watch_.WatchAll(false); }

void Attachment::Release(cuda::ProgramHold& hold) {
  hold.Release();
  summary_.longest_pause = std::max(summary_.longest_pause, hold.longest_pause());
}

std::vector<CUcontext> Attachment::BusyContexts(const cuda::ProgramHold& hold) const {
  std::vector<CUcontext> busy = hold.contexts();
  std::erase_if(busy, [&](CUcontext context) { return !launched_in_.contains(context); });
  return busy;
}

absl::Status Attachment::Attach(const sampling::LauncherRequest& request,
                                std::function<void(recording::Recording)> sink,
                                const std::function<bool()>& is_unwanted) {
  const ExitGuard guard;
  if (ExitGuard::ProcessExits()) return NotAttached(absl::CancelledError("it is ending"));
  if (cupti_has_left) {
    return cuda::Error(
        recording::kCuptiDetached,
        "CUPTI failed during an earlier recording, and attaching it again could crash "
        "the program. Restart the program to profile it again.");
  }
  if (!watch_.IsIntact()) {
    return NotAttached(
        cuda::Error("cannot_watch", "another tool has taken over the driver's calls"));
  }
  if (absl::Status status = cuda::LoadCuptiAhead(); !status.ok()) return status;
  static std::once_flag loaded;
  std::call_once(loaded, &ExitGuard::ComeFirstAtExit);

  // Sampling keeps other processes off a GPU, so it begins only where this one is at work.
  watch_.BeginNotingLaunches();
  std::this_thread::sleep_for(kNotingTime);
  cuda::ProgramHold hold(watch_, [&] { return ExitGuard::ProcessExits() || is_unwanted(); });
  const absl::Status held = hold.Acquire(sampling::kHoldPatience);
  launched_in_ = watch_.EndNotingLaunches();
  if (!held.ok()) return NotAttached(held);

  auto collector = sampling::Collector::Start({
      .options = request.options,
      .reads_counters = request.reads_counters,
      .for_scraper = request.for_scraper,
      .captures_sources = request.captures_sources,
      .on_demand = true,
      .traces_kernels =
          request.options.collect == Collect::kLines && watch_.has_instantiated_graphs(),
      .sink =
          [this, sink = std::move(sink)](recording::Recording facts) {
            const bool is_last = facts.processes.begin()->second.info.complete;
            sink(std::move(facts));
            if (is_last) complete_ = true;
          },
  });
  if (!collector.ok()) return collector.status();
  collector_ = *std::move(collector);
  collector_->EnableIn(BusyContexts(hold));
  Release(hold);
  return absl::OkStatus();
}

absl::Status Attachment::Start(const std::function<bool()>& is_unwanted) {
  std::this_thread::sleep_for(kRestTime);
  const ExitGuard guard;
  cuda::ProgramHold hold(watch_, [&] { return ExitGuard::ProcessExits() || is_unwanted(); });
  const absl::Status held = hold.Acquire(sampling::kHoldPatience);
  if (held.ok()) collector_->StartIn(BusyContexts(hold));
  Release(hold);
  if (!held.ok()) return NotAttached(held);
  started_ = Clock::now();
  return absl::OkStatus();
}

bool Attachment::End() {
  const ExitGuard guard;
  cuda::ProgramHold hold(watch_, &ExitGuard::ProcessExits);
  // Without the hold, Finish does not wait for the GPU, and says that the last samples are lost.
  const bool was_complete = complete_;
  const bool held = started_ && !was_complete && hold.Acquire(sampling::kHoldPatience).ok();
  if (started_) summary_.recorded = Clock::now() - *started_;
  if (held) collector_->Pause();
  Release(hold);
  if (!ExitGuard::ProcessExits()) collector_->Finish();
  if (collector_->abandoned()) cupti_has_left = true;
  return held || was_complete;
}

absl::Status Attachment::Detach(Duration patience) {
  const ExitGuard guard;
  if (ExitGuard::ProcessExits()) return absl::CancelledError("it is ending");
  if (!collector_->StopThreads())
    return absl::UnavailableError("a thread of warpline's is still busy");
  cuda::ProgramHold hold(watch_, &ExitGuard::ProcessExits);
  absl::Status held = hold.Acquire(patience);
  const bool detached =
      held.ok() && collector_->DetachFromHeldProgram([&] { return hold.IsUnbroken(); });
  Release(hold);
  if (!held.ok()) return held;
  if (!detached) return absl::UnavailableError("CUPTI did not let go of its GPU");
  collector_.reset();
  return absl::OkStatus();
}

}  // namespace warpline::inject
