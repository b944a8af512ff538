#include "cli/process/injection_library.h"

#include <system_error>

#include "absl/strings/str_cat.h"
#include "sampling/launcher_protocol.h"

namespace warpline::cli {

absl::StatusOr<std::filesystem::path> FindInjectionLibrary() {
  std::error_code error;
  const std::filesystem::path bin =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  std::filesystem::path library;
  for (const char* folder : {"../lib", WARPLINE_INSTALLED_LIB_FROM_BIN}) {
    library = (bin / folder / sampling::kInjectionLibraryName).lexically_normal();
    if (std::filesystem::exists(library, error)) return library;
  }
  return absl::NotFoundError(
      absl::StrCat(library.string(),
                   " is missing. Move warpline's bin and lib folders together, or reinstall it."));
}

}  // namespace warpline::cli
