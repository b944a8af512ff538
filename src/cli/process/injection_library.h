#ifndef WARPLINE_CLI_PROCESS_INJECTION_LIBRARY_H_
#define WARPLINE_CLI_PROCESS_INJECTION_LIBRARY_H_

#include <filesystem>

#include "absl/status/statusor.h"

namespace warpline::cli {

// The absolute path of the library that the driver is to load, found from the command's own.
absl::StatusOr<std::filesystem::path> FindInjectionLibrary();

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_PROCESS_INJECTION_LIBRARY_H_
