#ifndef WARPLINE_EMULATE_EXECUTE_WRITTEN_MEMORY_H_
#define WARPLINE_EMULATE_EXECUTE_WRITTEN_MEMORY_H_

#include <array>
#include <cstdint>
#include <optional>

#include "absl/container/node_hash_map.h"
#include "emulate/execute/registers.h"

namespace warpline::emulate {

// What an emulated block has written to one space of memory. Its size is bounded: when it is full,
// it forgets everything.
class WrittenMemory {
 public:
  struct Cell {  // Four bytes, and a bit for each.
    uint32_t value = 0;
    uint8_t written = 0;
    uint8_t known = 0;
    Origin origin;
  };

  // The cell that holds the byte at `address`. Its `written` is 0 if nothing was.
  Cell Read(uint64_t address) {
    const Page* const page = Find(address / kPageBytes);
    return page != nullptr ? (*page)[address % kPageBytes / 4] : Cell{};
  }

  // Writes `bytes` of `value`, up to four and aligned. `known` has a bit for each.
  void Write(uint64_t address, uint32_t bytes, uint32_t value, uint8_t known, Origin origin) {
    Page* page = Find(address / kPageBytes);
    if (page == nullptr) {
      if (pages_.size() == kMaxPages) Forget({origin.instruction, Cause::kSharedData});
      page = last_page_ = &pages_[last_number_ = address / kPageBytes];
    }
    Cell& cell = (*page)[address % kPageBytes / 4];
    const uint32_t first = address % 4;
    const uint32_t bits = UINT32_MAX >> (32 - 8 * bytes) << 8 * first;
    const uint32_t flags = ((1U << bytes) - 1) << first;
    cell.value = (cell.value & ~bits) | (value << 8 * first & bits);
    cell.written |= flags;
    cell.known = (cell.known & ~flags) | (known << first & flags);
    if ((cell.known & flags) != flags) cell.origin = origin;
  }

  // Anything may have been written anywhere.
  void Forget(Origin why) {
    Reset();
    forgotten_ = why;
  }
  // If set, even a cell that was not written since may have been before.
  const std::optional<Origin>& forgotten() const { return forgotten_; }

  void Reset() {
    if (!pages_.empty()) pages_.clear();
    last_page_ = nullptr;
    forgotten_.reset();
  }

 private:
  static constexpr uint64_t kPageBytes = 256;
  static constexpr size_t kMaxPages = 8192;
  using Page = std::array<Cell, kPageBytes / 4>;

  Page* Find(uint64_t number) {
    if (last_page_ == nullptr || number != last_number_) {
      const auto found = pages_.find(last_number_ = number);
      last_page_ = found != pages_.end() ? &found->second : nullptr;
    }
    return last_page_;
  }

  absl::node_hash_map<uint64_t, Page> pages_;
  uint64_t last_number_ = 0;
  Page* last_page_ = nullptr;
  std::optional<Origin> forgotten_;
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_EXECUTE_WRITTEN_MEMORY_H_
