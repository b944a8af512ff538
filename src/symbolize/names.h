#ifndef WARPLINE_SYMBOLIZE_NAMES_H_
#define WARPLINE_SYMBOLIZE_NAMES_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "symbolize/demangle.h"

namespace warpline::symbolize {

inline constexpr size_t kShortNameWidth = 60;  // Bytes, at most.

// A name to display: no return type or parameters, and long template arguments left out.
std::string ShortName(std::string_view mangled);

// Short names, one for each of `mangled`, with just enough added that no two are alike.
//
// `settings` is empty, or says for each kernel what it was compiled with, as lines of "NAME=VALUE"
// for constants and options, and "NAME:TYPE" for arguments. Kernels of one name are then told apart
// by the values in which they differ, or else by the types.
std::vector<std::string> DistinctShortNames(std::span<const std::string> mangled,
                                            std::span<const std::string_view> settings = {});

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_NAMES_H_
