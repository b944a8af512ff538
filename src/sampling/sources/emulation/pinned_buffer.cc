#include "sampling/sources/emulation/pinned_buffer.h"

#include <sys/mman.h>

namespace warpline::sampling {

std::shared_ptr<PinnedBuffer> PinnedBuffer::Create(const cuda::Api& api, size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  // After a fork, copy-on-write could part us from the pages that the GPU writes to.
  madvise(memory, bytes, MADV_DONTFORK);
  madvise(memory, bytes, MADV_HUGEPAGE);
  auto buffer = std::make_shared<PinnedBuffer>(static_cast<uint8_t*>(memory), bytes);
  if (api.cuMemHostRegister(memory, bytes, 0) != CUDA_SUCCESS) return nullptr;
  const MutexLock lock(buffer->mutex_);
  buffer->registered_ = true;
  return buffer;
}

PinnedBuffer::~PinnedBuffer() {
  if (!registered_) munmap(memory_, bytes_);
}

std::shared_ptr<uint8_t> PinnedBuffer::Lend(size_t bytes) {
  constexpr size_t kAlignment = 256;
  bytes = (bytes / kAlignment + 1) * kAlignment;
  size_t offset = 0;
  {
    const MutexLock lock(mutex_);
    for (const auto& [begin, end] : lent_) {
      if (begin - offset >= bytes) break;
      offset = end;
    }
    if (bytes_ - offset < bytes) return nullptr;
    lent_[offset] = offset + bytes;
  }
  return {memory_ + offset, [self = shared_from_this(), offset](uint8_t* /*block*/) {
            const MutexLock lock(self->mutex_);
            self->lent_.erase(offset);
          }};
}

void PinnedBuffer::Unregister(const cuda::Api& api) {
  const bool unregistered = api.cuMemHostUnregister(memory_) == CUDA_SUCCESS;
  const MutexLock lock(mutex_);
  registered_ = !unregistered;
}

}  // namespace warpline::sampling
