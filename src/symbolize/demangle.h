#ifndef WARPLINE_SYMBOLIZE_DEMANGLE_H_
#define WARPLINE_SYMBOLIZE_DEMANGLE_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace warpline::symbolize {

// A longer name, or one that would demangle to more, stays mangled.
inline constexpr size_t kMaxMangledBytes = 16 << 10;
inline constexpr size_t kMaxDemangledBytes = 256 << 10;

// The C++ name, or `mangled` itself if it is not a mangled name or cannot be demangled. It takes
// about 100 bytes of stack for each byte of `mangled`.
std::string Demangle(std::string_view mangled);

// The same without the return type and the parameters. Returns nothing where Demangle would return
// `mangled` itself.
std::optional<std::string> DemangleWithoutSignature(std::string_view mangled);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_DEMANGLE_H_
