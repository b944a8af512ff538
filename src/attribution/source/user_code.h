#ifndef WARPLINE_ATTRIBUTION_SOURCE_USER_CODE_H_
#define WARPLINE_ATTRIBUTION_SOURCE_USER_CODE_H_

#include <string_view>

namespace warpline::attribution {

// Whether a path from a line table is the user's own, and not the toolkit's, the system's or an
// installed package's. It looks at the text alone, so every machine gives the same answer.
bool IsUserCode(std::string_view path);

// The start of `path` that names its installed Python package, such as "/venv/site-packages/vllm".
// It is empty outside such a package, and for the files of a compiler or a toolkit, such as
// Triton's standard.py. For a kernel that is written in a package, that package stands in for the
// user's code.
std::string_view PackageOf(std::string_view path);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_SOURCE_USER_CODE_H_
