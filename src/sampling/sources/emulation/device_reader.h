#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_DEVICE_READER_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_DEVICE_READER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"
#include "cuda/api.h"
#include "sampling/sources/emulation/allocations.h"
#include "sampling/sources/emulation/pinned_buffer.h"

namespace warpline::sampling {

// Copies one context's memory to the host, on a stream of our own. Used only within a
// DeviceMemory::Access, which makes it safe.
//
// No copy goes into a stream of the program's. There it would wait for the kernels ahead of it, and
// could hold up a copy in another stream that one of those kernels is waiting for.
class DeviceReader {
 public:
  // `rows` pieces of `bytes` each, which lie `pitch` apart on the device and together on the host.
  struct Transfer {
    AddressRange allocation;  // Which holds all of them.
    uint64_t from = 0;
    uint8_t* to = nullptr;
    size_t bytes = 0;
    size_t rows = 1;
    size_t pitch = 0;
  };
  // A place in a stream of the program's.
  using Mark = std::shared_ptr<const CUevent>;

  DeviceReader(const cuda::Api& api, CUcontext context) : api_(api), context_(context) {}

  // Null if it fails. `stream` is not being captured.
  Mark MarkStream(CUstream stream);
  // Whether the work ahead of `mark` has ended within `patience`.
  bool Reaches(const Mark& mark, Duration patience) const;

  // Creates the stream and pins the host's memory. That may wait for running kernels, and make
  // later ones wait, so the device must be idle and the gate closed. Gives CUPTI's id of the
  // stream.
  std::optional<uint32_t> Open();
  bool is_open() const { return buffer_ != nullptr; }
  bool failed_to_open() const { return tried_to_open_ && !is_open(); }

  // Memory for transfers to go to. Null if there is no room.
  std::shared_ptr<uint8_t> Lend(size_t bytes) { return is_open() ? buffer_->Lend(bytes) : nullptr; }

  // False if the transfers fail, or have not ended within `patience`. They may then still be under
  // way, and until they have ended all others are refused.
  bool Copy(std::span<const Transfer> transfers, Duration patience);
  // Waits for such transfers, if `range` overlaps an allocation that they read from.
  void AwaitLateCopy(AddressRange range, Duration patience);
  bool has_late_copy() const { return !late_.empty(); }

  // Gives back what it holds of the context. The host's memory stays pinned unless it is `idle`.
  void Release(bool idle);

 private:
  CUresult Enqueue(const Transfer& transfer) const;
  CUresult Poll(CUevent event, Duration patience) const;

  const cuda::Api& api_;
  CUcontext context_;
  std::vector<Mark> marks_;  // Those that nobody else holds are used again.
  bool tried_to_open_ = false;
  CUstream stream_ = nullptr;
  CUevent copied_ = nullptr;
  std::shared_ptr<PinnedBuffer> buffer_;
  std::vector<AddressRange> late_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_DEVICE_READER_H_
