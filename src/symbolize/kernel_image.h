// All that a cubin says about running one of its kernels: the code that it can reach, where its
// arguments lie, and its constants. An image owns its bytes, so it outlives the cubin.
//
// Reading one needs no line table and no libdw, so it can be done inside the profiled program.

#ifndef WARPLINE_SYMBOLIZE_KERNEL_IMAGE_H_
#define WARPLINE_SYMBOLIZE_KERNEL_IMAGE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "symbolize/cubin.h"
#include "symbolize/nv_info.h"

namespace warpline::symbolize {

// A kernel that can reach more code than this is refused.
inline constexpr uint64_t kMaxKernelImageBytes = 8 << 20;

struct KernelImage {
  // An address that the driver fills in when it loads the cubin.
  struct Reference {
    enum class Part : uint8_t { kWhole, kLowWord, kHighWord, kUnknown };
    Part part = Part::kWhole;
    // At most one of these is set. Neither is for a function outside the cubin, such as vprintf.
    std::optional<uint32_t> function;  // Index into `functions`.
    std::optional<uint32_t> variable;  // Index into `variables`.
    int64_t addend = 0;
    bool aborts = false;  // It is the function that a failed assertion calls.
  };

  struct Code {
    std::string name;  // Mangled.
    std::string bytes;
    std::vector<Subroutine> subroutines;
    std::vector<Jump> indirect_jumps;
    std::map<uint32_t, Reference> references;  // By pc.
  };

  // A `__device__` or `__constant__` variable. The program may have changed it, so its value is in
  // device memory and not here.
  struct Variable {
    std::string name;  // As cuModuleGetGlobal takes it.
    uint64_t bytes = 0;
    std::optional<uint32_t> constant_offset;  // In constant bank 3, if it is `__constant__`.
  };

  uint32_t sm_version = 0;
  std::vector<Code> functions;        // The kernel first, then the functions in other sections.
  uint32_t arguments_offset = 0;      // In constant bank 0.
  std::vector<Parameter> parameters;  // In the order of the signature.
  std::map<uint32_t, std::string> literals;  // The compiler's own constants, by bank.
  std::map<uint32_t, Reference> addresses;   // By offset in constant bank 4.
  std::vector<Variable> variables;
};

// `kernel` is a mangled name. Fails with kNotFound if the cubin has no such kernel.
absl::StatusOr<KernelImage> ReadKernelImage(std::string_view cubin, std::string_view kernel);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_KERNEL_IMAGE_H_
