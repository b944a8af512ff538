#ifndef WARPLINE_SAMPLING_SOURCES_CALLERS_NATIVE_STACKS_H_
#define WARPLINE_SAMPLING_SOURCES_CALLERS_NATIVE_STACKS_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "recording/recording.h"
#include "sampling/sources/callers/loaded_objects.h"

namespace warpline::sampling {

// Reads the calling thread's stack of compiled code, which needs no frame pointers.
//
// Unwinding takes about a microsecond for each frame, which is too slow for every launch. So it is
// done once for each stack, and notes the slots that the return addresses lie in. If the thread is
// later at the same depth and those slots hold the same addresses, it is the same stack. They are
// checked from the innermost on, so each slot that is read lies in a frame that is known to exist.
//
// Safe for any thread.
class NativeStacks {
 public:
  // Stacks end where they reach the object that holds `interpreter`, unless that is null.
  explicit NativeStacks(const void* interpreter);

  // A hash of the return addresses. It includes the place from which this is called.
  [[gnu::noinline]] uint64_t Fingerprint();

  // Outermost first, and without the frames of the driver and of all that it has called. Slow.
  std::vector<recording::HostFrame> Frames() const;

 private:
  struct Return {
    const uintptr_t* slot = nullptr;  // Null if it was not found.
    uintptr_t address = 0;
  };
  // The known stacks form trees, which begin at the innermost frame.
  struct Node {
    Return frame;
    uint32_t outer = 0;        // The first of the frames that were seen beyond it. 0 is none.
    uint32_t alternative = 0;  // The next of those that were seen in its place.
    uint64_t fingerprint = 0;  // Not 0 if a stack ends here.
  };
  using Root = std::pair<uint64_t, const void*>;  // A thread, and a depth in its stack.

  // Innermost first. It leaves out the frames below `depth`.
  std::vector<Return> Unwind(const void* depth) const;
  uint64_t Recognize(const Root& root) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remember(const Root& root, const std::vector<Return>& frames, uint64_t fingerprint)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  LoadedObject interpreter_;
  Mutex mutex_;
  absl::flat_hash_map<Root, uint32_t> roots_ ABSL_GUARDED_BY(mutex_);
  std::vector<Node> nodes_ ABSL_GUARDED_BY(mutex_) = std::vector<Node>(1);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_CALLERS_NATIVE_STACKS_H_
