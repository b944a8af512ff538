// A cubin's functions, from its symbols, attributes and call graph. No code is read.

#ifndef WARPLINE_SYMBOLIZE_FUNCTIONS_H_
#define WARPLINE_SYMBOLIZE_FUNCTIONS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "symbolize/cubin.h"
#include "symbolize/elf_file.h"

namespace warpline::symbolize {

// What is needed of a function beyond what users of Cubin see.
struct FunctionDetail {
  uint32_t section = 0;
  std::string_view info;  // Its `.nv.info.<function>`.
  // By pc, the functions that relocations write into its instructions.
  absl::flat_hash_map<uint64_t, uint32_t> references;
};

struct FunctionTable {
  std::vector<Function> functions;
  std::vector<FunctionDetail> details;  // In the same order.
};

absl::StatusOr<FunctionTable> ReadFunctions(const ElfFile& elf);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_FUNCTIONS_H_
