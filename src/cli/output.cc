#include "cli/output.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "base/file_draft.h"
#include "cli/formats.h"
#include "recording/file.h"
#include "report/recognize.h"

namespace warpline::cli {
namespace {

namespace fs = std::filesystem;

// The number of the descriptor that `path` names, as /dev/stdout and /dev/fd/3 do.
std::optional<std::string> DescriptorNamedBy(fs::path path) {
  constexpr int kMostLinks = 8;
  std::error_code error;
  for (int links = 0; links < kMostLinks && !error; ++links) {
    if (std::error_code absent; fs::equivalent(path.parent_path(), "/proc/self/fd", absent)) {
      return path.filename();
    }
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

// Fails if writing to the regular file at `path` would destroy something of the user's.
absl::Status CheckExpendable(const std::string& path, const std::string& format,
                             const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (std::error_code ignored; fs::equivalent(input, path, ignored)) {
      return absl::InvalidArgumentError(path + " is an input too. Give -o another name.");
    }
  }
  if (recording::IsRecording(path)) {
    return absl::InvalidArgumentError(path + " is a recording. Give -o another name.");
  }
  if (std::error_code ignored; fs::is_empty(path, ignored) || HasExtensionOf(format, path)) {
    return absl::OkStatus();
  }
  std::string start(report::kRecognizedBytes, '\0');
  start.resize(
      std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  if (report::IsEarlierOutput(start)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      path + " exists and is not an earlier output. Give -o another name, or remove it first.");
}

absl::Status WriteFailure(const std::string& target) {
  return absl::ErrnoToStatus(errno == 0 ? EIO : errno, "cannot write " + target);
}

// Adds to what the file holds. `name` is for messages.
absl::Status Append(const fs::path& path, const std::string& name, const OutputWriter& write) {
  std::ofstream file(path, std::ios::binary | std::ios::app);
  if (!file) return WriteFailure(name);
  write(file, false);
  file.close();
  return file ? absl::OkStatus() : WriteFailure(name);
}

absl::Status Replace(const std::string& path, const OutputWriter& write) {
  const auto named = [&](const absl::Status& status) {
    if (status.ok()) return status;
    return absl::Status(status.code(), absl::StrCat("cannot write ", path, ": ", status.message()));
  };
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails like any other.
  absl::StatusOr<FileDraft> draft = FileDraft::Create(path);
  if (!draft.ok()) return named(draft.status());
  const absl::Status written = Append(draft->path(), path, write);
  return written.ok() ? named(draft->Commit()) : written;
}

}  // namespace

bool TakesEscapes(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

bool TakesColor(int descriptor) {
  const char* no_color = std::getenv("NO_COLOR");
  return TakesEscapes(descriptor) && (no_color == nullptr || *no_color == '\0');
}

bool IsStandardOutput(const std::string& path) {
  return path.empty() || path == "-" || DescriptorNamedBy(path) == "1";
}

absl::Status WriteStandardOutput(const OutputWriter& write) {
  write(std::cout, TakesColor(STDOUT_FILENO));
  return std::cout.flush() ? absl::OkStatus() : WriteFailure("to standard output");
}

absl::Status WriteOutput(const std::string& path, const std::string& format,
                         const std::vector<std::string>& inputs, const OutputWriter& write) {
  if (IsStandardOutput(path)) return WriteStandardOutput(write);
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (!fs::exists(status)) return Replace(path, write);
  // A pipe, a device, or a file that the shell has opened.
  if (!fs::is_regular_file(status) || DescriptorNamedBy(path)) return Append(path, path, write);
  const absl::Status expendable = CheckExpendable(path, format, inputs);
  return expendable.ok() ? Replace(path, write) : expendable;
}

}  // namespace warpline::cli
