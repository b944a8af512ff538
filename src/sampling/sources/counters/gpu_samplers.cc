#include "sampling/sources/counters/gpu_samplers.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/log.h"
#include "cuda/errors.h"
#include "cuda/own_calls.h"
#include "cuda/permission.h"

namespace warpline::sampling {

GpuSamplers::Gpu& GpuSamplers::GpuOf(uint32_t ordinal) {
  const MutexLock lock(mutex_);
  return gpus_[ordinal];
}

std::vector<uint32_t> GpuSamplers::Sampled() {
  std::vector<uint32_t> sampled;
  const MutexLock lock(mutex_);
  for (const auto& [ordinal, gpu] : gpus_) {
    if (gpu.works()) sampled.push_back(ordinal);
  }
  return sampled;
}

bool GpuSamplers::IsIdle(const Exclusive& exclusive, uint32_t gpu, Deadline deadline) {
  Contexts& contexts = environment_.registry.contexts;
  return std::ranges::all_of(contexts.All(), [&](Context* context) {
    // A context that has had a fatal error runs nothing more.
    return context->gpu != gpu ||
           contexts.WaitForIdle(exclusive, *context, deadline) != cuda::Idleness::kBusy;
  });
}

absl::Status GpuSamplers::Enable(const Exclusive& exclusive, const Context& context, Held& held) {
  // Another process may be about to end.
  constexpr auto kOtherProcessWait = std::chrono::milliseconds(750);
  if (cuda::CountersAreForbidden()) {
    return cuda::Explain(api_, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, "");
  }
  const cuda::OwnCalls own(api_, context.handle);
  if (held.claim == nullptr) {
    held.claim = cuda::GpuClaim::Take(api_, context.gpu, After(kOtherProcessWait));
  }
  if (held.claim == nullptr) return cuda::Explain(api_, CUPTI_ERROR_HARDWARE_BUSY, "");
  if (held.sampler != nullptr) std::exchange(held.sampler, nullptr)->Disable();
  auto sampler = cuda::PmSampler::Enable(api_, context.gpu);
  if (!sampler.ok()) return sampler.status();
  held.sampler = *std::move(sampler);
  const cuda::PmMetrics& metrics = held.sampler->metrics();
  Log("counters",
      absl::StrCat("GPU ", context.gpu, " samples ", absl::StrJoin(metrics.names(), " ")));
  if (const std::vector<std::string> missing = metrics.Missing(); !missing.empty()) {
    environment_.recorder.AddProblem(cuda::Error(
        "counters_missing",
        absl::StrCat(api_.cupti_path, " cannot sample these on this GPU, so they are unknown: ",
                     absl::StrJoin(missing, ", "), ". A later CUPTI may; ", cuda::kCuptiVariable,
                     " names one.")));
  }
  return trace_.Enable(exclusive);
}

bool GpuSamplers::EnableFor(ThreadLocks& locks, const Context& context) {
  // A kernel that is running may be waiting for this very launch.
  constexpr auto kIdleWait = std::chrono::seconds(1);
  Gpu& gpu = GpuOf(context.gpu);
  if (gpu.works()) return true;
  const uint64_t begin_ns = NowNs();
  if (begin_ns < gpu.next_try_ns) return false;

  const Deadline deadline = After(kIdleWait);
  const auto exclusive = locks.TryExclusive(deadline);
  // Another thread may have done anything while this one waited.
  if (gpu.works() || NowNs() < gpu.next_try_ns || !environment_.supervisor.WantsFacts()) {
    return gpu.works();
  }
  if (!exclusive || environment_.registry.captures.any() ||
      !IsIdle(*exclusive, context.gpu, deadline)) {
    // Such waits take a tenth of the run at most.
    const uint64_t now_ns = NowNs();
    uint64_t earlier_ns = gpu.next_try_ns;
    if (earlier_ns != UINT64_MAX) {
      gpu.next_try_ns.compare_exchange_strong(earlier_ns, now_ns + 10 * (now_ns - begin_ns));
    }
    environment_.recorder.AddProblem(
        cuda::Error("sampling_delayed",
                    "Some launches were not measured, since that can begin only on an idle GPU "
                    "with no stream capture open."));
    return false;
  }
  const absl::Status status = Enable(*exclusive, context, gpu.held.Get(*exclusive));
  environment_.supervisor.KeepExitHandlerFirst();
  if (status.ok()) {
    gpu.enabled_in = &context;
  } else {
    gpu.next_try_ns = UINT64_MAX;
    environment_.supervisor.ReportCuptiError(*exclusive, status);
  }
  return status.ok();
}

void GpuSamplers::GiveUp(Gpu& gpu, const absl::Status& why) {
  gpu.next_try_ns = UINT64_MAX;
  gpu.enabled_in = nullptr;
  environment_.recorder.AddProblem(why);
}

void GpuSamplers::NoteError(const Control& control, Gpu& gpu, const absl::Status& error) {
  constexpr int kMostErrors = 3;
  Log("counters", cuda::ToProblem(error).message);
  gpu.enabled_in = nullptr;
  if (++gpu.held.Get(control).errors == kMostErrors) GiveUp(gpu, error);
}

std::map<uint32_t, std::vector<cuda::PmSample>> GpuSamplers::SampleWindow(
    const Control& control, absl::FunctionRef<void()> window) {
  const cuda::OwnCalls own(api_);
  const auto for_each_gpu = [&](absl::FunctionRef<absl::Status(uint32_t, cuda::PmSampler&)> step) {
    for (const uint32_t ordinal : Sampled()) {
      Gpu& gpu = GpuOf(ordinal);
      const absl::Status status = step(ordinal, *gpu.held.Get(control).sampler);
      if (!status.ok()) NoteError(control, gpu, status);
    }
  };

  // The other process asks before its first launch, so the windows until now are free of its work.
  for (const uint32_t ordinal : Sampled()) {
    Gpu& gpu = GpuOf(ordinal);
    if (!gpu.held.Get(control).claim->IsWanted()) continue;
    GiveUp(gpu,
           cuda::Error("gpu_shared",
                       "A second process launched kernels on the same GPU, whose counters "
                       "cannot tell processes apart. Nothing was measured there from then on."));
  }
  for_each_gpu([](uint32_t /*ordinal*/, cuda::PmSampler& sampler) { return sampler.Start(); });
  window();
  for_each_gpu([](uint32_t /*ordinal*/, cuda::PmSampler& sampler) { return sampler.Stop(); });
  std::map<uint32_t, std::vector<cuda::PmSample>> by_gpu;
  for_each_gpu([&](uint32_t ordinal, cuda::PmSampler& sampler) {
    absl::StatusOr<std::vector<cuda::PmSample>> samples = sampler.Read();
    if (!samples.ok()) return samples.status();
    by_gpu[ordinal] = *std::move(samples);
    return absl::OkStatus();
  });
  return by_gpu;
}

void GpuSamplers::Release(const Exclusive& exclusive) {
  std::vector<Held> all;
  MutexLock lock(mutex_);
  for (auto& [ordinal, gpu] : gpus_) {
    gpu.enabled_in = nullptr;
    all.push_back(std::exchange(gpu.held.Get(exclusive), {}));
  }
  lock.Unlock();
  const cuda::OwnCalls own(api_);
  for (const Held& held : all) {
    if (held.sampler != nullptr) held.sampler->Disable();
  }
}

}  // namespace warpline::sampling
