#ifndef WARPLINE_ATTRIBUTION_SOURCE_USER_CODE_H_
#define WARPLINE_ATTRIBUTION_SOURCE_USER_CODE_H_

#include <string_view>

namespace warpline::attribution {

// Whether a path from a line table is the user's own, and not the toolkit's, the system's or an
// installed package's. It looks at the text alone, so every machine gives the same answer.
bool IsUserCode(std::string_view path);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_SOURCE_USER_CODE_H_
