// Finds the device memory that the counts of a launch may depend on.

#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_INPUT_BUFFERS_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_INPUT_BUFFERS_H_

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "cuda/api.h"
#include "sampling/sources/emulation/device_memory.h"
#include "sampling/sources/emulation/input_copy.h"
#include "sampling/sources/emulation/kernel_codes.h"

namespace warpline::sampling {

// Where some work on the GPU may write.
struct Writes {
  std::vector<uint64_t> pointers;
  bool variables = false;  // To `__device__` variables, by name.
  bool anywhere = false;

  void Add(const KernelCode& code, std::string_view arguments);
};

struct Inputs {
  std::vector<InputBuffer> buffers;                 // Sorted by address.
  std::map<uint32_t, uint64_t> variable_addresses;  // As in emulate::Launch.
};

// A kernel gives no sizes. So a buffer is taken to reach from a little before its pointer to the
// next pointer among the arguments, or else to the end of its allocation.
//
// If the copy cannot be made just before the kernel runs, `meanwhile` is what may run between the
// two. Allocations that it may write to are left out.
Inputs FindInputs(const cuda::Api& api, const DeviceMemory::Access& access, CUfunction handle,
                  const KernelCode& code, std::string_view arguments, const Writes& meanwhile);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_INPUT_BUFFERS_H_
