#ifndef WARPLINE_SAMPLING_REGISTRY_OWN_WORK_H_
#define WARPLINE_SAMPLING_REGISTRY_OWN_WORK_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"

namespace warpline::sampling {

// Tells warpline's own waits and copies from the program's, which CUPTI's trace does not. Safe for
// any thread.
class OwnWork {
 public:
  // A scope in which this thread's calls are ours. Such scopes do not nest.
  class Calls {
   public:
    explicit Calls(OwnWork& work);
    ~Calls();
    Calls(const Calls&) = delete;
    Calls& operator=(const Calls&) = delete;

   private:
    OwnWork& work_;
  };

  // Scopes are remembered only if a source asks for that, in its constructor.
  void RememberCalls() { remembers_calls_ = true; }
  // Whether `thread`, or any thread if none is given, was in one scope for all of this time.
  bool WasOwnCall(uint64_t start_ns, uint64_t end_ns, std::optional<uint32_t> thread);

  // Streams go by CUPTI's id.
  void AddStream(uint32_t id);
  bool IsOwnStream(uint32_t id);

 private:
  struct Span {
    uint64_t begin_ns = 0;
    uint64_t end_ns = UINT64_MAX;
  };

  bool remembers_calls_ = false;
  Mutex mutex_;
  absl::flat_hash_map<uint32_t, std::vector<Span>> calls_by_thread_ ABSL_GUARDED_BY(mutex_);
  std::vector<uint32_t> streams_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_OWN_WORK_H_
