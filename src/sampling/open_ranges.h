// The named ranges that the calling thread is in. They are kept whether or not a collection is
// running, since one may begin inside them. Nothing here takes a lock or allocates.

#ifndef WARPLINE_SAMPLING_OPEN_RANGES_H_
#define WARPLINE_SAMPLING_OPEN_RANGES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "cuda/nvtx.h"

namespace warpline::sampling {

struct OpenRange {
  std::string_view name() const { return {text.data(), size}; }

  const void* domain = nullptr;
  uint64_t fingerprint = 0;  // Of its name and those of the ranges around it.
  size_t size = 0;
  std::array<char, 232> text{};  // A longer name is cut.
};

// Ranges nest within a domain. Those that are nested over 32 deep are left out.
void PushOpenRange(const void* domain, std::string_view name);
void PopOpenRange(const void* domain);
inline constexpr cuda::RangeListener kOpenRangesListener{&PushOpenRange, &PopOpenRange};

// Outermost first. They are valid until the thread next pushes or pops.
std::span<const OpenRange> OpenRanges();

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_OPEN_RANGES_H_
