#include "cuda/idle_probe.h"

#include <thread>

namespace warpline::cuda {

Idleness IdleProbe::Wait(Deadline deadline) {
  if (StillBusy() && Poll(deadline - waited_) == Idleness::kBusy) return Idleness::kBusy;
  waited_ = {};
  if (event_ == nullptr && api_.cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) {
    return Idleness::kFailed;
  }
  const CUresult result = api_.cuCtxRecordEvent(context_, event_);
  met_capture_ = result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  return result == CUDA_SUCCESS ? Poll(deadline) : Idleness::kFailed;
}

Idleness IdleProbe::Poll(Deadline deadline) {
  gave_up_ = false;
  // The program's own timers may include this wait, so it ends soon after the work does: it spins
  // at first, and then sleeps for a small part of the time that has passed.
  constexpr auto kSpin = std::chrono::milliseconds(5);
  const auto begin = Clock::now();
  while (true) {
    const CUresult result = api_.cuEventQuery(event_);
    if (result == CUDA_SUCCESS) return Idleness::kIdle;
    if (result != CUDA_ERROR_NOT_READY) return Idleness::kFailed;
    const auto now = Clock::now();
    if (now >= deadline) break;
    if (now - begin > kSpin) std::this_thread::sleep_for((now - begin) / 256);
  }
  gave_up_ = true;
  waited_ += Clock::now() - begin;
  return Idleness::kBusy;
}

bool IdleProbe::StillBusy() {
  gave_up_ = gave_up_ && api_.cuEventQuery(event_) == CUDA_ERROR_NOT_READY;
  return gave_up_;
}

void IdleProbe::Release() {
  if (event_ != nullptr) api_.cuEventDestroy(event_);
  event_ = nullptr;
  gave_up_ = false;
}

}  // namespace warpline::cuda
