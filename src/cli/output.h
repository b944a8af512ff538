// Where a command's result goes.

#ifndef WARPLINE_CLI_OUTPUT_H_
#define WARPLINE_CLI_OUTPUT_H_

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace warpline::cli {

// Whether `descriptor` is a terminal that understands escape sequences.
bool TakesEscapes(int descriptor);

// Whether `descriptor` is a terminal that takes colour, and NO_COLOR is not set.
bool TakesColor(int descriptor);

using OutputWriter = std::function<void(std::ostream& out, bool color)>;

// Whether `path` stands for standard output: it is empty, "-" or a name such as /dev/stdout.
bool IsStandardOutput(const std::string& path);

// Has `write` fill the file at `path`, or standard output. It fails if not all was written, and a
// file is then as it was. An existing file is replaced only if it is empty, is an earlier output or
// has an extension of `format`, and never if it is a recording or one of `inputs`.
absl::Status WriteOutput(const std::string& path, const std::string& format,
                         const std::vector<std::string>& inputs, const OutputWriter& write);

absl::Status WriteStandardOutput(const OutputWriter& write);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_OUTPUT_H_
