#ifndef WARPLINE_ATTRIBUTION_SOURCE_KERNEL_PACKAGES_H_
#define WARPLINE_ATTRIBUTION_SOURCE_KERNEL_PACKAGES_H_

#include <set>
#include <string_view>

#include "symbolize/cubin.h"

namespace warpline::attribution {

// The installed packages in which the cubin's kernels are written, as PackageOf names them. The
// views live as long as the cubin.
std::set<std::string_view> PackagesOfKernels(const symbolize::Cubin& cubin);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_SOURCE_KERNEL_PACKAGES_H_
