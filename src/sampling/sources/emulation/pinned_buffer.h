#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_PINNED_BUFFER_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_PINNED_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "base/mutex.h"
#include "cuda/api.h"

namespace warpline::sampling {

// Page-locked host memory, lent out in blocks. A copy into other memory would block its caller. The
// memory is ours and only registered with the driver, so blocks outlive the context. Safe for any
// thread.
class PinnedBuffer : public std::enable_shared_from_this<PinnedBuffer> {
 public:
  // Registers the memory with the current context. Null if that fails.
  static std::shared_ptr<PinnedBuffer> Create(const cuda::Api& api, size_t bytes);

  PinnedBuffer(uint8_t* memory, size_t bytes) : memory_(memory), bytes_(bytes) {}
  PinnedBuffer(const PinnedBuffer&) = delete;
  PinnedBuffer& operator=(const PinnedBuffer&) = delete;
  // Memory that is still registered stays, since a copy may yet arrive in it.
  ~PinnedBuffer();

  // Null if there is no room.
  std::shared_ptr<uint8_t> Lend(size_t bytes);

  // Needs the context to be current and idle.
  void Unregister(const cuda::Api& api);

 private:
  uint8_t* const memory_;
  const size_t bytes_;
  Mutex mutex_;
  bool registered_ ABSL_GUARDED_BY(mutex_) = false;
  std::map<size_t, size_t> lent_ ABSL_GUARDED_BY(mutex_);  // The ends of blocks, by their offsets.
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_PINNED_BUFFER_H_
