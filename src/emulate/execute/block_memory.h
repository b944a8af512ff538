#ifndef WARPLINE_EMULATE_EXECUTE_BLOCK_MEMORY_H_
#define WARPLINE_EMULATE_EXECUTE_BLOCK_MEMORY_H_

#include <cstdint>
#include <optional>

#include "emulate/analyze/effects.h"
#include "emulate/analyze/slice.h"
#include "emulate/execute/constants.h"
#include "emulate/execute/operands.h"
#include "emulate/execute/written_memory.h"

namespace warpline::emulate {

// Where the lanes of one access go.
struct Targets {
  Mask In(Space space) const {
    return space == Space::kShared ? shared : space == Space::kLocal ? local : global;
  }

  Lanes<uint64_t> addresses;  // Within their space.
  Mask global = 0;
  Mask shared = 0;
  Mask local = 0;
  Mask unknown = 0;  // These may make an access, to an address that is not known.
};

// Reads the address of `io`'s instruction for `lanes`.
Targets FindTargets(Operands& io, const Address& address, Space space, Mask lanes);

// The values in memory, as one block sees them: what it has written itself, over the device memory
// that its launch began with.
class BlockMemory {
 public:
  explicit BlockMemory(const Slice& slice) : slice_(slice) {}

  // For the next block. `constants` must outlive its run.
  void Reset(const Constants& constants);

  // `first_thread` tells the warps' local memories apart.
  void Load(Operands& io, const Targets& targets, uint32_t first_thread);
  // Also for an atomic or a matrix, whose values are not computed.
  void Store(Operands& io, const Targets& targets, uint32_t first_thread);
  void Copy(Operands& io, const Targets& from, const Targets& to);

  // Code with these effects was passed over.
  void Forget(const Effects& effects, Origin why);
  void Forget(Space space, Origin why);
  // After a fence, a block may be meant to see what other blocks of the launch have written.
  void NoteFence(Origin why);
  // The warps have waited for each other in a way that is not emulated.
  void NoteUnorderedWait(Origin why) { unordered_ = why; }

 private:
  struct Piece {  // Up to four bytes, with a bit of `known` for each.
    uint32_t value = 0;
    uint8_t known = 0;
    Origin origin;
  };

  Piece Read(const Operands& io, Space space, uint64_t address, uint32_t bytes);
  Piece ReadUnwritten(const Operands& io, uint64_t address, uint32_t bytes);
  WrittenMemory& Of(Space space) {
    return space == Space::kShared ? shared_ : space == Space::kLocal ? local_ : global_;
  }

  const Slice& slice_;
  const Constants* constants_ = nullptr;
  WrittenMemory global_;
  WrittenMemory shared_;
  WrittenMemory local_;
  std::optional<Origin> out_of_step_;  // Since when the warps' barriers no longer match.
  std::optional<Origin> unordered_;    // Since when their global writes are in no known order.
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_EXECUTE_BLOCK_MEMORY_H_
