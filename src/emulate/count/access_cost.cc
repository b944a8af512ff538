#include "emulate/count/access_cost.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace warpline::emulate {
namespace {

constexpr uint32_t kBanks = 32;
constexpr uint32_t kBankBytes = 4;
constexpr uint32_t kLineBytes = kBanks * kBankBytes;

// The number of distinct values of `key` among `lanes`.
template <typename Key>
uint32_t CountDistinct(Mask lanes, const Key& key) {
  Lanes<uint64_t> keys;
  uint32_t count = 0;
  bool sorted = true;
  ForEachLane(lanes, [&](uint32_t lane) {
    const uint64_t each = key(lane);
    if (count > 0 && keys[count - 1] == each) return;
    sorted &= count == 0 || keys[count - 1] < each;
    keys[count++] = each;
  });
  if (sorted) return count;
  std::sort(keys.begin(), keys.begin() + count);
  return std::unique(keys.begin(), keys.begin() + count) - keys.begin();
}

Mask LanesFrom(uint32_t first, uint32_t count) { return kAllLanes >> (kLanes - count) << first; }

// The number of lanes whose data fills the banks once.
uint32_t GroupSize(const Access& access) { return kLineBytes / std::max(access.bytes, kBankBytes); }

uint32_t LeastWavefronts(const Access& access) {
  return (std::popcount(access.lanes) * access.bytes + kLineBytes - 1) / kLineBytes;
}

// Whether each of `lanes` reads what its partner at this distance does.
bool PairsAgree(const Access& access, Mask lanes, uint32_t distance) {
  return (lanes & Where([&](uint32_t lane) {
            return Has(access.lanes, lane ^ distance) &&
                   access.addresses[lane] != access.addresses[lane ^ distance];
          })) == 0;
}

// The most words that `lanes` need from one bank. A wide access is aligned, so its first word
// stands for the others. Unless `shares_words`, each lane needs its word by itself.
uint32_t Wavefronts(const Access& access, Mask lanes, bool shares_words) {
  std::array<Lanes<uint32_t>, kBanks> words;
  std::array<uint8_t, kBanks> counts{};
  uint8_t most = 0;
  ForEachLane(lanes, [&](uint32_t lane) {
    const uint32_t word = access.addresses[lane] / kBankBytes;
    Lanes<uint32_t>& seen = words[word % kBanks];
    uint8_t& count = counts[word % kBanks];
    if (shares_words && std::find(seen.begin(), seen.begin() + count, word) != seen.begin() + count)
      return;
    seen[count++] = word;
    most = std::max(most, count);
  });
  return most;
}

// The distance from one lane's address to the next lane's, if most neighbours agree on it.
std::optional<int64_t> UsualStride(const Access& access) {
  const Mask pairs = access.lanes & access.lanes >> 1;
  const auto distance = [&](uint32_t lane) -> int64_t {
    return access.addresses[(lane + 1) % kLanes] - access.addresses[lane];
  };
  for (Mask left = pairs; left != 0;) {
    const int64_t stride = distance(FirstLane(left));
    const Mask same = pairs & Where([&](uint32_t lane) { return distance(lane) == stride; });
    if (2 * std::popcount(same) > std::popcount(pairs)) return stride;
    left &= ~same;
  }
  return std::nullopt;
}

// The least padding of rows of `row_bytes` that would leave no conflict, or 0.
uint32_t CuringPadding(const Access& access, uint32_t row_bytes) {
  constexpr uint32_t kMostElements = 8;
  uint64_t first = UINT64_MAX;
  ForEachLane(access.lanes,
              [&](uint32_t lane) { first = std::min(first, access.addresses[lane]); });
  const uint32_t step = std::max(access.bytes, kBankBytes);
  for (uint32_t padding = step; padding <= kMostElements * step; padding += step) {
    const Lanes<uint64_t> padded = Map([&](uint32_t lane) {
      return access.addresses[lane] + (access.addresses[lane] - first) / row_bytes * padding;
    });
    const AccessCost cost =
        SharedCost({padded, access.lanes, access.bytes, access.loads, access.atomic});
    if (cost.actual == cost.ideal) return padding;
  }
  return 0;
}

}  // namespace

AccessCost GlobalCost(const Access& access) {
  const uint32_t sectors = CountDistinct(
      access.lanes, [&](uint32_t lane) { return access.addresses[lane] / kSectorBytes; });
  const uint32_t bytes = std::popcount(access.lanes) * access.bytes;
  return {sectors, std::min(sectors, (bytes + kSectorBytes - 1) / kSectorBytes)};
}

// The threads' local memories are interleaved word by word.
uint32_t LocalSectors(const Access& access) {
  constexpr uint32_t kLanesInSector = kSectorBytes / 4;
  return std::max(1U, access.bytes / 4) * CountDistinct(access.lanes, [&](uint32_t lane) {
           return access.addresses[lane] / 4 * kLanes + lane / kLanesInSector;
         });
}

AccessCost SharedCost(const Access& access) {
  const bool shares_words = access.atomic.value_or(kCountingAtomic) == kCountingAtomic;
  const uint32_t group = GroupSize(access);
  const uint32_t pair_of_groups = std::min(kLanes, 2 * group);
  uint32_t actual = 0;
  for (uint32_t first = 0; first < kLanes; first += pair_of_groups) {
    const Mask both = access.lanes & LanesFrom(first, pair_of_groups);
    const Mask lower = both & LanesFrom(first, group);
    const bool in_one_pass = lower != both && lower != 0 && access.loads &&
                             (PairsAgree(access, both, 1) || PairsAgree(access, both, 2)) &&
                             Wavefronts(access, both, shares_words) == 1;
    actual += in_one_pass ? 1
                          : Wavefronts(access, lower, shares_words) +
                                Wavefronts(access, both & ~lower, shares_words);
  }
  const uint32_t passes = access.atomic == kCompareAndSwap ? 2 : 1;
  return {passes * actual, passes * std::min(actual, LeastWavefronts(access))};
}

CopyCost AsyncCopyCost(const Access& source, const Access& destination, bool bypasses_cache) {
  CopyCost cost;
  if (source.lanes != 0) cost.global = GlobalCost(source);
  if (bypasses_cache) {
    const auto piece = [&](uint32_t lane) {
      return static_cast<uint32_t>(destination.addresses[lane] / destination.bytes);
    };
    // Data arrives a line at a time. What one line of the source sends to one line of shared
    // memory takes one pass, if all its pieces trade places in the same way.
    const auto route = [&](uint32_t lane) -> uint64_t {
      const uint64_t from = Has(source.lanes, lane) ? source.addresses[lane] : UINT64_MAX;
      const uint64_t to = destination.addresses[lane];
      const uint64_t trade = Has(source.lanes, lane) ? (from ^ to) % kLineBytes / 16 : 0;
      return from / kLineBytes << 24 ^ to / kLineBytes << 8 ^ trade << 4;
    };
    const auto sector_route = [&](uint32_t lane) { return route(lane) ^ piece(lane) / 2 % 4; };
    const auto halves = [&](uint32_t lane) {
      uint32_t used = 0;
      ForEachLane(destination.lanes, [&](uint32_t other) {
        if (sector_route(other) == sector_route(lane)) used |= 1U << piece(other) % 2;
      });
      return used;
    };
    cost.global.actual = CountDistinct(source.lanes, sector_route);
    cost.shared.actual =
        CountDistinct(destination.lanes, [&](uint32_t lane) { return route(lane) ^ halves(lane); });
    const uint32_t pieces = CountDistinct(destination.lanes, piece);
    cost.shared.ideal = std::min(cost.shared.actual, (pieces * 16 + kLineBytes - 1) / kLineBytes);
    cost.global.ideal = std::min(cost.global.actual, (CountDistinct(source.lanes, piece) + 1) / 2);
    return cost;
  }
  // The data goes through the banks of the L1 cache, and then through those of shared memory.
  const uint32_t group = GroupSize(destination);
  for (uint32_t first = 0; first < kLanes; first += group) {
    const Mask lanes = LanesFrom(first, group);
    cost.shared.actual += std::max(Wavefronts(source, source.lanes & lanes, false),
                                   Wavefronts(destination, destination.lanes & lanes, false));
  }
  cost.shared.ideal = std::min(cost.shared.actual, LeastWavefronts(destination));
  return cost;
}

bool CostCache::Layout::Set(const Access& access, uint64_t alignment) {
  // Half of the range of an offset lies below the first lane.
  const uint64_t base =
      (access.addresses[FirstLane(access.lanes) % kLanes] & -alignment) - (1U << 31);
  uint32_t too_far = 0;
  uint32_t sum = access.lanes;
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    const uint32_t active = -uint32_t{(access.lanes & kLaneBits[lane]) != 0};
    const uint64_t offset = access.addresses[lane] - base;
    offsets[lane] = static_cast<uint32_t>(offset) & active;
    too_far |= static_cast<uint32_t>(offset >> 32) & active;
    sum += offsets[lane];
  }
  lanes = access.lanes;
  hash = sum + offsets[1];  // Swizzled layouts have the same sum.
  return too_far == 0;
}

AccessCost CostCache::Of(const Access& access, bool is_shared) {
  const auto count = [&] { return is_shared ? SharedCost(access) : GlobalCost(access); };
  Layout layout;
  if (!layout.Set(access, is_shared ? kBankBytes : kSectorBytes)) return count();
  const uint32_t kind = access.bytes << 4 | is_shared << 3 | access.loads << 2 |
                        (access.atomic ? *access.atomic + 1 : 0);
  Entry& entry = entries_[(layout.hash + kind) % entries_.size()];
  if (entry.kind != kind || entry.layout != layout) entry = {layout, kind, count()};
  return entry.cost;
}

CopyCost CostCache::OfCopy(const Access& source, const Access& destination, bool bypasses_cache) {
  const auto count = [&] { return AsyncCopyCost(source, destination, bypasses_cache); };
  Layout from, to;
  if (!from.Set(source, kLineBytes) || !to.Set(destination, kLineBytes)) return count();
  const uint32_t kind = destination.bytes << 1 | bypasses_cache;
  CopyEntry& entry = copies_[(from.hash + 3 * to.hash + kind) % copies_.size()];
  if (entry.kind != kind || entry.source != from || entry.destination != to) {
    entry = {from, to, kind, count()};
  }
  return entry.cost;
}

recording::AccessPattern PatternOf(const Access& access, bool is_shared) {
  constexpr int64_t kLeastRowElements = 8;
  constexpr int64_t kLongestRowBytes = 1 << 16;
  recording::AccessPattern pattern{.access_bytes = access.bytes, .stride = UsualStride(access)};
  const int64_t row = pattern.stride.value_or(0);
  if (!is_shared || row < std::min<int64_t>(64, kLeastRowElements * access.bytes) ||
      row > kLongestRowBytes)
    return pattern;
  if (const uint32_t padding = CuringPadding(access, row); padding != 0) {
    pattern.row_bytes = row;
    pattern.padded_row_bytes = row + padding;
  }
  return pattern;
}

}  // namespace warpline::emulate
