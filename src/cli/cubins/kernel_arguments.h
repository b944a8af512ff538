// Turns the text of `warpline emulate --args` into the bytes that a kernel is launched with.
// docs/reports.md has the syntax.

#ifndef WARPLINE_CLI_CUBINS_KERNEL_ARGUMENTS_H_
#define WARPLINE_CLI_CUBINS_KERNEL_ARGUMENTS_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "symbolize/nv_info.h"

namespace warpline::cli {

// `name` is the kernel's demangled name. Where it gives a parameter's type, that type decides how a
// number is stored; otherwise the number's form and the parameter's size do.
absl::StatusOr<std::string> PackArguments(std::string_view text, const std::string& name,
                                          std::span<const symbolize::Parameter> parameters);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_CUBINS_KERNEL_ARGUMENTS_H_
