#include "cli/command.h"

#include <iostream>

#include "report/text.h"

namespace warpline::cli {

void Warn(const std::string& message) {
  const char* lead = "warpline: ";
  for (const std::string_view line : report::SourceLines(message)) {
    // In one write, so that the lines of several ranks do not mix.
    std::cerr << lead + report::Printable(line) + '\n';
    lead = "          ";
  }
}

void WarnOfLosses(const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings) {
    if (!warning.is_note) Warn(warning.message);
  }
}

int Fail(const std::string& message) {
  Warn(message);
  return kExitFailure;
}

int FailUsage(const std::string& message) {
  Warn(message);
  return kExitUsage;
}

int ExitStatus(const absl::Status& status) {
  return status.ok() ? kExitSuccess : Fail(std::string(status.message()));
}

}  // namespace warpline::cli
