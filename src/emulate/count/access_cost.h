// What one warp's access costs the memory system. See docs/maintainers/emulator.md.

#ifndef WARPLINE_EMULATE_COUNT_ACCESS_COST_H_
#define WARPLINE_EMULATE_COUNT_ACCESS_COST_H_

#include <array>
#include <cstdint>
#include <optional>

#include "emulate/decode/instruction.h"
#include "emulate/execute/registers.h"
#include "recording/recording.h"

namespace warpline::emulate {

inline constexpr uint32_t kSectorBytes = 32;

struct Access {
  const Lanes<uint64_t>& addresses;
  Mask lanes = 0;      // Not empty.
  uint32_t bytes = 0;  // Of each lane.
  bool loads = false;
  std::optional<AtomicKind> atomic;
};

struct AccessCost {
  uint32_t actual = 0;
  uint32_t ideal = 0;
};

// In sectors of 32 bytes.
AccessCost GlobalCost(const Access& access);
uint32_t LocalSectors(const Access& access);
// In wavefronts, the passes that the banks need.
AccessCost SharedCost(const Access& access);

// A `cp.async` pays for its source and its destination together. `source` has the lanes that read,
// and may have none. The other lanes of `destination` write zeros.
struct CopyCost {
  AccessCost global;
  AccessCost shared;
};
CopyCost AsyncCopyCost(const Access& source, const Access& destination, bool bypasses_cache);

// Gives GlobalCost, SharedCost and AsyncCopyCost. Most accesses have the pattern of a recent one at
// another address, and comparing is far quicker than counting.
class CostCache {
 public:
  AccessCost Of(const Access& access, bool is_shared);
  CopyCost OfCopy(const Access& source, const Access& destination, bool bypasses_cache);

 private:
  // Where the lanes of an access lie, apart from where the whole of it does.
  struct Layout {
    // False if the lanes lie too far apart. Moving them all by `alignment` must not change the
    // cost.
    bool Set(const Access& access, uint64_t alignment);
    bool operator==(const Layout&) const = default;

    uint32_t hash = 0;
    Mask lanes = 0;
    Lanes<uint32_t> offsets{};  // From an aligned address near the first lane's.
  };
  struct Entry {
    Layout layout;
    uint32_t kind = 0;
    AccessCost cost;
  };
  struct CopyEntry {
    Layout source;
    Layout destination;
    uint32_t kind = 0;
    CopyCost cost;
  };
  std::array<Entry, 61> entries_;
  std::array<CopyEntry, 61> copies_;
};

recording::AccessPattern PatternOf(const Access& access, bool is_shared);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_COUNT_ACCESS_COST_H_
