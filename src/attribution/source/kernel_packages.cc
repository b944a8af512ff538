#include "attribution/source/kernel_packages.h"

#include <vector>

#include "attribution/source/user_code.h"

namespace warpline::attribution {

std::set<std::string_view> PackagesOfKernels(const symbolize::Cubin& cubin) {
  std::set<std::string_view> packages;
  for (const symbolize::Function& function : cubin.functions()) {
    if (!function.is_kernel) continue;
    const std::vector<symbolize::Frame> frames = cubin.Frames(function, 0);
    if (!frames.empty()) packages.insert(PackageOf(cubin.files()[frames.back().file].path));
  }
  packages.erase("");
  return packages;
}

}  // namespace warpline::attribution
