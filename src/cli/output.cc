#include "cli/output.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string_view>

#include "recording/file.h"

namespace warpline::cli {

bool TakesEscapes(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

bool TakesColor(int descriptor) {
  const char* no_color = std::getenv("NO_COLOR");
  return TakesEscapes(descriptor) && (no_color == nullptr || *no_color == '\0');
}

std::string OutputFormat(const std::string& chosen, const std::string& path,
                         const std::vector<std::string>& formats) {
  if (!chosen.empty()) return chosen;
  const std::string extension = std::filesystem::path(path).extension();
  for (const std::string& format : formats) {
    if (extension == "." + format) return format;
  }
  return "text";
}

absl::Status WriteOutput(const std::string& path, const std::vector<std::string>& inputs,
                         const std::function<void(std::ostream& out, bool color)>& write) {
  const auto failure = [](const std::string& target) {
    return absl::ErrnoToStatus(errno == 0 ? EIO : errno, "cannot write " + target);
  };
  if (path.empty() || path == "-") {
    write(std::cout, TakesColor(STDOUT_FILENO));
    return std::cout.flush() ? absl::OkStatus() : failure("to standard output");
  }
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (std::filesystem::equivalent(input, path, ignored)) {
      return absl::InvalidArgumentError(path + " is an input too. Give -o another name.");
    }
  }
  // The extension also covers a recording that this release cannot read.
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored) &&
                               (path.ends_with(".wlp") || recording::LoadProcesses(path).ok())) {
    return absl::InvalidArgumentError(path + " is a recording. Give -o another name.");
  }
  std::ofstream file(path, std::ios::binary);
  if (!file) return failure(path);
  write(file, false);
  file.close();
  return file ? absl::OkStatus() : failure(path);
}

}  // namespace warpline::cli
