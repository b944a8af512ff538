#include "cuda/program_hold.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/log.h"
#include "cuda/idle_probe.h"
#include "cuda/own_calls.h"
#include "cuda/problem.h"

namespace warpline::cuda {
namespace {

// How long the program's threads are held back for something that should take no time.
constexpr auto kBriefHold = std::chrono::milliseconds(100);
constexpr auto kPollInterval = std::chrono::milliseconds(1);

absl::Status GpuStaysBusy() {
  return Error("gpu_busy",
               "a kernel kept running, as a persistent one does, and CUPTI would wait for it");
}

absl::Status ThreadStaysInside() {
  return Error("gpu_busy", "one of its threads stayed inside a CUDA call");
}

// An event in each context, behind all the work that has been submitted there.
class QueueMarks {
 public:
  QueueMarks(const Api& api, const std::vector<CUcontext>& contexts) : api_(api) {
    for (CUcontext context : contexts) {
      const OwnCalls own(api_, context);
      IdleProbe& probe = probes_.emplace_back(context, IdleProbe(api_, context)).second;
      failed_ |= probe.Wait(Clock::now()) == Idleness::kFailed;
    }
  }

  bool failed() const { return failed_; }

  bool Reached() {
    return std::ranges::none_of(probes_, [&](auto& each) {
      const OwnCalls own(api_, each.first);
      return each.second.StillBusy();
    });
  }

  // Not for contexts that may be gone.
  void Release() {
    for (auto& [context, probe] : probes_) {
      const OwnCalls own(api_, context);
      probe.Release();
    }
  }

 private:
  const Api& api_;
  std::vector<std::pair<CUcontext, IdleProbe>> probes_;
  bool failed_ = false;
};

}  // namespace

bool ProgramHold::Close(Gate& gate, Deadline deadline) {
  if (closed_.empty()) breaches_before_ = watch_.breaches();
  watch_.ExpectOpeningAt(deadline);
  if (!gate.Close(deadline)) return false;
  closed_.push_back(&gate);
  return true;
}

void ProgramHold::OpenGates() {
  for (; !closed_.empty(); closed_.pop_back()) closed_.back()->Open();
}

// Marking a context's queue would invalidate any capture in it.
absl::Status ProgramHold::CloseCaptures() {
  if (!Close(watch_.gates().captures, After(kBriefHold)))
    return Error("stream_capture", "a stream capture stayed open, and CUPTI would invalidate it");
  if (!Close(watch_.gates().teardowns, After(kBriefHold))) return ThreadStaysInside();
  return cancelled_() ? absl::CancelledError("it is ending") : absl::OkStatus();
}

absl::Status ProgramHold::WaitForQueuedWork(Deadline deadline) {
  if (absl::Status status = CloseCaptures(); !status.ok()) return status;
  const uint64_t destroyed = watch_.destroyed_contexts();
  QueueMarks marks(watch_.api(), watch_.Contexts());
  bool reached = false;
  while (!(reached = marks.Reached()) && Clock::now() < deadline && !cancelled_()) {
    OpenGates();
    std::this_thread::sleep_for(kPollInterval);
    if (!Close(watch_.gates().teardowns, After(kBriefHold))) return ThreadStaysInside();
    if (watch_.destroyed_contexts() != destroyed)
      return Error("gpu_busy", "it kept destroying its contexts");
  }
  marks.Release();
  return reached ? absl::OkStatus() : GpuStaysBusy();
}

absl::Status ProgramHold::Hold(Duration allowance) {
  if (absl::Status status = CloseCaptures(); !status.ok()) return status;
  const Deadline deadline = After(allowance);
  if (!Close(watch_.gates().submissions, deadline) || !CallWatch::AwaitUngatedCalls(deadline))
    return ThreadStaysInside();
  contexts_ = watch_.Contexts();
  QueueMarks marks(watch_.api(), contexts_);
  bool idle = false;
  while (!(idle = marks.Reached()) && Clock::now() < deadline && !cancelled_())
    std::this_thread::sleep_for(kPollInterval / 10);
  marks.Release();
  if (marks.failed())
    return Error("gpu_failed", "one of its contexts has failed, as after a kernel's fault");
  if (!idle) {
    return Error("gpu_busy",
                 "its GPU did not fall idle while launches were held back, as when a kernel waits "
                 "for a later launch or for another process");
  }
  idle_since_ = Clock::now();
  // Until now, running kernels may have depended on threads that poll, as NCCL's do.
  return Close(watch_.gates().queries, After(kBriefHold)) && IsUnbroken() ? absl::OkStatus()
                                                                          : ThreadStaysInside();
}

absl::Status ProgramHold::TryOnce(bool is_first, Deadline deadline) {
  // A look that begins near the end of a long kernel sees little of it. A second one sees all.
  for (int looks = is_first ? 1 : 2; looks > 0; --looks) {
    const Deadline begin = Clock::now();
    absl::Status status = WaitForQueuedWork(deadline);
    OpenGates();
    if (!status.ok()) return status;
    queued_ = std::max(queued_, Clock::now() - begin);
    if (looks > 1) std::this_thread::sleep_for(kBriefHold / 10);
  }
  const Deadline begin = Clock::now();
  absl::Status status = Hold(queued_ + queued_ / 4 + kBriefHold);
  if (status.ok()) return status;
  OpenGates();
  longest_pause_ = std::max(longest_pause_, Clock::now() - begin - queued_);
  return status;
}

absl::Status ProgramHold::Acquire(Duration patience) {
  const Deadline deadline = After(patience);
  absl::Status status = TryOnce(/*is_first=*/true, deadline);
  for (Duration rest = 2 * kBriefHold; !status.ok(); rest *= 2) {
    Log("holding the program", std::string(status.message()));
    const Deadline next = std::min(deadline, After(rest));
    while (Clock::now() < next && !cancelled_()) std::this_thread::sleep_for(kPollInterval);
    if (cancelled_()) return absl::CancelledError("it is ending");
    if (next == deadline) break;
    status = TryOnce(/*is_first=*/false, deadline);
  }
  return status;
}

void ProgramHold::Release() {
  if (closed_.empty()) return;
  OpenGates();
  longest_pause_ = std::max(longest_pause_, Clock::now() - idle_since_);
}

}  // namespace warpline::cuda
