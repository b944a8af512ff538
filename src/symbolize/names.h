#ifndef WARPLINE_SYMBOLIZE_NAMES_H_
#define WARPLINE_SYMBOLIZE_NAMES_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpline::symbolize {

// A longer name, or one that would demangle to more, stays mangled.
inline constexpr size_t kMaxMangledBytes = 16 << 10;
inline constexpr size_t kMaxDemangledBytes = 256 << 10;

inline constexpr size_t kShortNameWidth = 60;  // Bytes, at most.

// The C++ name, or `mangled` itself if it is not a mangled name or cannot be demangled.
std::string Demangle(std::string_view mangled);

// A name to display: no return type or parameters, and long template arguments left out.
std::string ShortName(std::string_view mangled);

// Short names, one for each of `mangled`, with just enough added that no two are alike.
std::vector<std::string> DistinctShortNames(std::span<const std::string> mangled);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_NAMES_H_
