#ifndef WARPLINE_CLI_CUBINS_CUBIN_FILE_H_
#define WARPLINE_CLI_CUBINS_CUBIN_FILE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "symbolize/cubin.h"

namespace warpline::cli {

struct CubinFile {
  std::string image;
  std::unique_ptr<symbolize::Cubin> cubin;
};

// An error names the file, and says how to get a cubin from a file of another kind.
absl::StatusOr<CubinFile> OpenCubinFile(const std::string& path);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_CUBINS_CUBIN_FILE_H_
