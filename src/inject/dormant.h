#ifndef WARPLINE_INJECT_DORMANT_H_
#define WARPLINE_INJECT_DORMANT_H_

#include <string_view>

namespace warpline::inject {

// Makes this process one that `warpline attach` can record. Until then it has a watch on the
// driver's calls and one sleeping thread, and CUPTI is not loaded. Call it from inside cuInit.
void BecomeDormant(std::string_view job);

}  // namespace warpline::inject

#endif  // WARPLINE_INJECT_DORMANT_H_
