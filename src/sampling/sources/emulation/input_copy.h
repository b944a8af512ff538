#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_INPUT_COPY_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_INPUT_COPY_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "emulate/emulate.h"
#include "sampling/sources/emulation/device_memory.h"

namespace warpline::sampling {

// A stretch of device memory that a kernel's counts may depend on.
struct InputBuffer {
  AddressRange range;
  AddressRange allocation;
  bool written = false;  // The kernel itself may write to it.
};

// The input of one launch, as emulation sees it. For one thread at a time.
//
// Small buffers are copied whole before the launch. Of a large one only the head is, with a stripe
// of each later page as a fingerprint. Such a page is read when emulation asks for it, and is
// trusted only if its stripe is unchanged and the kernel does not write to the buffer.
class InputCopy final : public emulate::Memory {
 public:
  // Plans a copy of at most `max_bytes`. `buffers` are sorted by address.
  InputCopy(DeviceMemory& memory, const Context& context, const std::vector<InputBuffer>& buffers,
            size_t max_bytes);

  // Of the copy before the launch.
  size_t bytes() const { return bytes_; }

  enum class Outcome { kCopied, kNoRoom, kFailed };
  // With `recheck`, no byte is trusted until it has been read again after the launch, unchanged.
  Outcome Take(const DeviceMemory::Access& access, Duration patience, bool recheck);
  // With `recheck`, the place in the program's stream at which the launch has ended.
  void SetLaunchEnd(DeviceReader::Mark mark) { launch_end_ = std::move(mark); }

  std::span<const uint8_t> At(uint64_t address) override;
  uint64_t late_reads() const override { return late_reads_; }

 private:
  struct Buffer {
    InputBuffer input;
    size_t head_bytes = 0;
    size_t page_bytes = 0;
    size_t pages = 0;   // After the head.
    size_t offset = 0;  // Of the head in `block_`. The stripes follow it.
  };
  // Known bytes, from `address` on.
  struct Stretch {
    uint64_t address = 0;
    std::span<const uint8_t> bytes;
  };

  static void Shorten(Buffer& buffer, size_t max_bytes);
  Stretch Find(const Buffer& buffer, uint64_t address);
  // The memory of `range` as it is now, if it still begins with `expected`. Else it is empty.
  std::span<const uint8_t> ReadIfUnchanged(const Buffer& buffer, AddressRange range,
                                           std::span<const uint8_t> expected);
  bool AwaitLaunchEnd();

  DeviceMemory& memory_;
  const Context& context_;
  std::vector<Buffer> buffers_;
  size_t bytes_ = 0;
  bool recheck_ = false;
  std::shared_ptr<uint8_t> block_;                    // The copy, and then room for one page.
  std::shared_ptr<const DeviceMemory::Lease> lease_;  // Null once no more can be read.
  DeviceReader::Mark launch_end_;
  absl::flat_hash_map<uint64_t, std::vector<uint8_t>> pages_;  // Empty where they have changed.
  size_t cached_bytes_ = 0;
  size_t read_bytes_ = 0;
  uint64_t late_reads_ = 0;
  Stretch latest_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_INPUT_COPY_H_
