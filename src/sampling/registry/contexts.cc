#include "sampling/registry/contexts.h"

#include <algorithm>
#include <utility>

#include "cuda/device.h"
#include "cuda/own_calls.h"

namespace warpline::sampling {

Context* Contexts::FindLocked(CUcontext handle) {
  for (const auto& context : contexts_) {
    if (context->handle == handle && !context->gone()) return context.get();
  }
  return nullptr;
}

Context* Contexts::Find(CUcontext handle) {
  const MutexLock lock(mutex_);
  return FindLocked(handle);
}

Context* Contexts::FindOrAdd(CUcontext handle) {
  if (handle == nullptr) return nullptr;
  if (Context* known = Find(handle)) return last_ = known;
  const cuda::OwnCalls own(api_, handle);
  CUdevice gpu = 0;
  if (api_.cuCtxGetDevice(&gpu) != CUDA_SUCCESS) return nullptr;
  const recording::Device device = cuda::DescribeDevice(api_, gpu);
  recorder_.AddDevice(gpu, device);
  auto context = std::make_unique<Context>(api_, handle, gpu, cuda::DefaultPeriod(device));
  for (const auto& make : slot_makers_) context->slots_.push_back(make(*context));
  if (excludes_sampling_) context->sampling_.Move<Sampling::kDisabled, Sampling::kExcluded>();

  const MutexLock lock(mutex_);
  if (Context* known = FindLocked(handle)) return known;  // Another thread was quicker.
  return contexts_.emplace_back(std::move(context)).get();
}

std::vector<Context*> Contexts::All() {
  const MutexLock lock(mutex_);
  std::vector<Context*> all;
  for (const auto& context : contexts_) {
    if (!context->gone()) all.push_back(context.get());
  }
  return all;
}

void Contexts::NoteOtherStream(Context& context, const void* id) {
  const void* first = nullptr;
  if (context.first_stream_.compare_exchange_strong(first, id) || first == id) return;
  context.several_streams_ = true;
  recorder_.NoteSeveralStreams(context.gpu);
}

cuda::Idleness Contexts::WaitForIdle(const Exclusive& exclusive, Context& context,
                                     Deadline deadline) {
  if (captures_.any()) return context.may_have_work ? cuda::Idleness::kBusy : cuda::Idleness::kIdle;
  const cuda::OwnCalls own(api_, context.handle);
  const OwnWork::Calls hidden(own_work_);
  return context.idle.Get(exclusive).Wait(deadline);
}

void Contexts::NoteCreation() {
  const MutexLock lock(mutex_);
  retains_older_contexts_ = false;
}

void Contexts::NotePrimaryRetained(CUdevice gpu) {
  const MutexLock lock(mutex_);
  uint64_t& references = least_references_[gpu];
  references = std::max<uint64_t>(references, retains_older_contexts_ ? 1 : 0) + 1;
}

bool Contexts::NotePrimaryRelease(CUdevice gpu) {
  const MutexLock lock(mutex_);
  uint64_t& references = least_references_[gpu];
  if (references > 0) --references;
  if (references == 0) retains_older_contexts_ = false;
  return references == 0;
}

}  // namespace warpline::sampling
