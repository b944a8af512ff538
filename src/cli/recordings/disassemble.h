#ifndef WARPLINE_CLI_RECORDINGS_DISASSEMBLE_H_
#define WARPLINE_CLI_RECORDINGS_DISASSEMBLE_H_

#include <span>

#include "absl/status/status.h"
#include "recording/recording.h"
#include "report/report.h"
#include "warpline/results.h"

namespace warpline::cli {

// Adds the code of `kernels` to `sass`, by running the nvdisasm on PATH once for each cubin. After
// an error, `sass` has what could be read.
absl::Status Disassemble(const recording::Recording& recording, std::span<const Kernel> kernels,
                         report::Disassembly& sass);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_RECORDINGS_DISASSEMBLE_H_
