#include "attribution/source/user_code.h"

#include <string_view>

#include "re2/re2.h"

namespace warpline::attribution {

bool IsUserCode(std::string_view path) {
  // Latin-1, so that a path that is not UTF-8 matches too. What torch.compile generates lies in a
  // cache folder, matches nothing here and so counts as the user's.
  static const RE2& library = *new RE2(
      // The system and the host compiler.
      "^/usr/(include|lib|lib64)/|/include/c\\+\\+/|/sysroot/usr/include/|/lib/gcc/"
      // The toolkit, wherever it is installed.
      "|^/(usr/local|opt)/cuda[^/]*/(include|extras|nvvm)/|/targets/[^/]+-linux/include/"
      "|/cuda[-/][0-9.]+/include/|/nvidia/hpc_sdk/|^/dvs/p4/|(^|/)__nv_nvrtc_builtin_header\\.h$"
      "|/include/(crt|cccl|cub|thrust|cooperative_groups|cuda/(std|__[a-z_]+))/"
      "|/include/(cooperative_groups|cuda_(fp[0-9]+|bf16|pipeline[a-z_]*|awbarrier[a-z_]*)"
      "|sm_[0-9]+_(intrinsics|rt|atomic_functions)|device_atomic_functions"
      "|vector_functions)\\.h(pp)?$"
      // Installed packages, and those that a build fetched.
      "|/(site|dist)-packages/|/_deps/[^/]+-src/|/vcpkg_installed/|/\\.conan2?/",
      RE2::Latin1);
  return !RE2::PartialMatch(re2::StringPiece(path.data(), path.size()), library);
}

std::string_view PackageOf(std::string_view path) {
  static const LazyRE2 kPackage{R"((?s)^(.*/(?:site|dist)-packages)(/[^/]+))", RE2::Latin1};
  static const LazyRE2 kToolkit{
      R"(^/((triton|numba|numba_cuda|cupy\w*|cuda|cutlass\w*|nvidia\w*)/|torch/include/|warp/native/))"
      R"(|/cutlass/include/)",
      RE2::Latin1};
  re2::StringPiece folder, name;
  if (!RE2::PartialMatch(re2::StringPiece(path.data(), path.size()), *kPackage, &folder, &name)) {
    return {};
  }
  const std::string_view inside = path.substr(folder.size());
  const bool is_toolkit =
      !IsUserCode(inside) ||
      RE2::PartialMatch(re2::StringPiece(inside.data(), inside.size()), *kToolkit);
  return is_toolkit ? std::string_view() : path.substr(0, folder.size() + name.size());
}

}  // namespace warpline::attribution
