#ifndef WARPLINE_SYMBOLIZE_TRIM_H_
#define WARPLINE_SYMBOLIZE_TRIM_H_

#include <set>
#include <string>
#include <string_view>

namespace warpline::symbolize {

// A smaller cubin for storing. It opens with the same functions and resources as `image`, but only
// `keep_functions` (mangled names) and what they may call still have their code, subroutines and
// spills. A cubin that is small, has line tables or cannot be read comes back unchanged.
std::string Trim(std::string_view image, const std::set<std::string>& keep_functions);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_TRIM_H_
