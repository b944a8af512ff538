// The table through which the driver's exported functions reach their code.
//
// On x86-64, each exported function, such as cuLaunchKernel, calls through one writable pointer,
// its *slot*. Whoever stores another pointer there sees every call of that function, however the
// caller found it. NVIDIA does not document this; docs/maintainers/attach.md has the evidence.

#ifndef WARPLINE_CUDA_DISPATCH_TABLE_H_
#define WARPLINE_CUDA_DISPATCH_TABLE_H_

#include <string_view>
#include <vector>

namespace warpline::cuda {

struct DriverEntry {
  std::string_view name;  // It points into the driver, which is never unloaded.
  void* function = nullptr;
  void** slot = nullptr;  // Null if the function's code shows none.
};

// Lists the functions of the library that `any_function` is in. It only reads.
std::vector<DriverEntry> ListDriverEntries(const void* any_function);

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_DISPATCH_TABLE_H_
