#include <memory>
#include <ostream>
#include <string>

#include "absl/strings/str_replace.h"
#include "cli/attach/dormant_environment.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "sampling/attach_protocol.h"

namespace warpline::cli {
namespace {

int PrintEnvironment(bool for_shell) {
  const absl::StatusOr<sampling::Variables> variables = DormantEnvironment(sampling::kNoJob);
  if (!variables.ok()) return ExitStatus(variables.status());
  return ExitStatus(WriteStandardOutput([&](std::ostream& out, bool /*color*/) {
    for (const auto& [name, value] : *variables) {
      if (for_shell) {
        out << "export " << name << "='" << absl::StrReplaceAll(value, {{"'", "'\\''"}}) << "'\n";
      } else {
        out << name << '=' << value << '\n';
      }
    }
  }));
}

}  // namespace

Command EnvCommand() {
  auto for_shell = std::make_shared<bool>(false);
  return {.name = "env",
          .summary = "Print the variables that make a service ready for `attach` and `serve`",
          .examples = {"warpline env > /etc/warpline.env", "eval \"$(warpline env --shell)\""},
          .flags = {{"--shell", for_shell.get(), "As commands for a shell, and not as NAME=VALUE"}},
          .run = [for_shell] { return PrintEnvironment(*for_shell); }};
}

}  // namespace warpline::cli
