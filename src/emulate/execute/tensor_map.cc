#include "emulate/execute/tensor_map.h"

#include <algorithm>
#include <array>

#include "emulate/address_map.h"

namespace warpline::emulate {

std::optional<TensorMap> ReadTensorMap(const Constants& constants, uint64_t address) {
  std::array<uint32_t, 15> words{};
  for (uint64_t i = 0; i < words.size(); ++i) {
    const std::optional<uint32_t> word = WindowOf(address) == kArgumentsWindow
                                             ? constants.ReadArguments(address + 4 * i, 4)
                                             : constants.ReadDevice(address + 4 * i, 4);
    if (!word) return std::nullopt;
    words[i] = *word;
  }
  const uint32_t format = words[2], strides = words[13], outer_sides = words[14];
  constexpr size_t kFirstSize = 8;
  constexpr std::array<uint32_t, 11> kElementBytes{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2};
  constexpr uint32_t kMostDimensions = 5;
  const uint32_t dimensions = (format >> 4 & 7) + 1;
  const uint32_t type = format >> 7 & 15;
  const bool interleaved = (format >> 11 & 3) != 0;
  if (dimensions > kMostDimensions || type >= kElementBytes.size() || interleaved ||
      (strides & ((1U << 3 * dimensions) - 1)) != 0) {
    return std::nullopt;
  }
  uint64_t box_bytes = uint64_t{kElementBytes[type]} * ((strides >> 24) + 1);
  // The driver makes no map whose rows are otherwise, or whose box outgrows shared memory.
  constexpr uint64_t kRowUnit = 16, kLargestBox = 256 << 10;
  if (box_bytes % kRowUnit != 0) return std::nullopt;
  for (uint32_t i = 0; i + 1 < dimensions; ++i) box_bytes *= (outer_sides >> 8 * i & 0xff) + 1;
  if (box_bytes > kLargestBox) return std::nullopt;

  double bytes = kElementBytes[type];
  for (uint32_t i = 0; i < dimensions; ++i) bytes *= words[kFirstSize + i] + 1.0;
  constexpr double kLargestTensor = 0x1p48;
  return TensorMap{.address = uint64_t{words[1]} << 32 | words[0],
                   .bytes = static_cast<uint64_t>(std::min(bytes, kLargestTensor)),
                   .box_bytes = static_cast<uint32_t>(box_bytes)};
}

}  // namespace warpline::emulate
