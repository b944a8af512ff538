// CUDA's headers leave a tensor map opaque. docs/maintainers/emulator.md gives the fields we read.

#ifndef WARPLINE_EMULATE_EXECUTE_TENSOR_MAP_H_
#define WARPLINE_EMULATE_EXECUTE_TENSOR_MAP_H_

#include <cstdint>
#include <optional>

#include "emulate/execute/constants.h"

namespace warpline::emulate {

struct TensorMap {
  uint64_t address = 0;
  uint64_t bytes = 0;      // Of all the tensor's elements.
  uint32_t box_bytes = 0;  // Of the part that one copy moves.
};

// Empty if the map at `address` cannot be read, or its box is not dense.
std::optional<TensorMap> ReadTensorMap(const Constants& constants, uint64_t address);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_EXECUTE_TENSOR_MAP_H_
