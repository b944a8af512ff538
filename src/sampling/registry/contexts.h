#ifndef WARPLINE_SAMPLING_REGISTRY_CONTEXTS_H_
#define WARPLINE_SAMPLING_REGISTRY_CONTEXTS_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/mutex.h"
#include "cuda/calls.h"
#include "sampling/recorder.h"
#include "sampling/registry/captures.h"
#include "sampling/registry/context.h"
#include "sampling/registry/own_work.h"

namespace warpline::sampling {

// The program's contexts. Safe for any thread.
class Contexts {
 public:
  Contexts(const cuda::Api& api, const Captures& captures, OwnWork& own_work, Recorder& recorder)
      : api_(api), captures_(captures), own_work_(own_work), recorder_(recorder) {}

  // Gives each context a T, which is constructed from the Api and the Context. Sources call this in
  // their constructors, before there are any contexts.
  template <typename T>
  ContextSlot<T> AddSlot() {
    slot_makers_.push_back([this](const Context& context) -> std::shared_ptr<void> {
      return std::make_shared<T>(api_, context);
    });
    return ContextSlot<T>(slot_makers_.size() - 1);
  }

  // Makes the state of sampling kExcluded in each context. It too is for a source's constructor.
  void ExcludeSampling() { excludes_sampling_ = true; }

  // Adds the context if it is new. Returns null if the driver does not know `handle`.
  Context* Get(CUcontext handle) {
    Context* const last = last_.load(std::memory_order_acquire);
    return last != nullptr && last->handle == handle && !last->gone() ? last : FindOrAdd(handle);
  }
  // Returns null if the context has not been added.
  Context* Find(CUcontext handle);
  // Those that are not gone.
  std::vector<Context*> All();

  // Notes that `stream` gets a kernel or a graph, so that the recording can say whether a GPU's
  // kernels may have overlapped.
  void NoteStream(Context& context, CUstream stream) {
    if (context.several_streams_.load(std::memory_order_relaxed)) return;
    const void* const id = cuda::StreamId(stream);
    if (context.first_stream_.load(std::memory_order_relaxed) != id) NoteOtherStream(context, id);
  }

  // Waits until all work in the context has ended. Asking would invalidate a stream capture, so
  // while one is open, a context that has ever had work counts as busy.
  cuda::Idleness WaitForIdle(const Exclusive& exclusive, Context& context, Deadline deadline);

  // The driver does not tell how many references a primary context has, so we keep a lower bound.
  void NotePrimaryRetained(CUdevice gpu);
  // Notes that the driver is creating a context of any kind.
  void NoteCreation();
  // Notes a release that is about to be made. Returns false if it is surely not the last.
  bool NotePrimaryRelease(CUdevice gpu);

 private:
  Context* FindOrAdd(CUcontext handle);
  Context* FindLocked(CUcontext handle) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NoteOtherStream(Context& context, const void* id);

  const cuda::Api& api_;
  const Captures& captures_;
  OwnWork& own_work_;
  Recorder& recorder_;
  std::vector<std::function<std::shared_ptr<void>(const Context&)>> slot_makers_;
  bool excludes_sampling_ = false;
  std::atomic<Context*> last_ = nullptr;
  Mutex mutex_;
  std::vector<std::unique_ptr<Context>> contexts_ ABSL_GUARDED_BY(mutex_);
  std::map<CUdevice, uint64_t> least_references_ ABSL_GUARDED_BY(mutex_);
  // Until a context is created or may be destroyed, one that is retained was active before the
  // session.
  bool retains_older_contexts_ ABSL_GUARDED_BY(mutex_) = true;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_CONTEXTS_H_
