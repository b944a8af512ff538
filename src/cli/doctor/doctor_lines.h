#ifndef WARPLINE_CLI_DOCTOR_DOCTOR_LINES_H_
#define WARPLINE_CLI_DOCTOR_DOCTOR_LINES_H_

#include <filesystem>

#include "cuda/diagnosis.h"

namespace warpline::cli {

// Whether the kernels of a cubin, or of the cubins inside a program or library, have line tables.
// The file is only read, never run.
cuda::Check CheckLineTables(const std::filesystem::path& path);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_DOCTOR_DOCTOR_LINES_H_
