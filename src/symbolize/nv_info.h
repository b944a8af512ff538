// The attributes that ptxas records in the `.nv.info` sections.

#ifndef WARPLINE_SYMBOLIZE_NV_INFO_H_
#define WARPLINE_SYMBOLIZE_NV_INFO_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace warpline::symbolize {

struct SymbolInfo {
  std::optional<uint32_t> registers;
  uint32_t stack_bytes = 0;  // With its callees', where those are known.
};

// Reads `.nv.info`. The keys are indices of symbols.
absl::flat_hash_map<uint32_t, SymbolInfo> ReadSymbolInfo(std::string_view section);

struct Jump {
  uint32_t from = 0;
  uint32_t to = 0;
};

// A parameter of a kernel, within the bytes of all its arguments.
struct Parameter {
  uint32_t offset = 0;
  uint32_t bytes = 0;
  bool operator==(const Parameter&) const = default;
};

// These read `.nv.info.<function>`.
std::vector<uint32_t> ReadSpillPcs(std::string_view section);  // Sorted.
std::vector<Jump> ReadIndirectJumps(std::string_view section);
std::vector<Parameter> ReadParameters(std::string_view section);  // In the order of the signature.
// Where the arguments begin in constant bank 0. Empty for a kernel that has none.
std::optional<uint32_t> ReadArgumentsOffset(std::string_view section);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_NV_INFO_H_
