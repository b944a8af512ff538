// The name given to `run -o`, in which %r, %h and %p stand for a process's rank, host and pid.

#ifndef WARPLINE_CLI_RUN_RUN_PATTERN_H_
#define WARPLINE_CLI_RUN_RUN_PATTERN_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "recording/recording.h"

namespace warpline::cli {

// "a/b.wlp" and "3" give "a/b.3.wlp".
std::filesystem::path WithTag(std::filesystem::path path, const std::string& tag);

class OutputPattern {
 public:
  // If the command is itself one of several ranks and `text` would not keep them apart, its rank is
  // added.
  static absl::StatusOr<OutputPattern> Parse(const std::string& text);

  std::filesystem::path For(const recording::ProcessInfo& process) const;
  bool varies() const { return varies_; }  // Processes may get different files.

 private:
  std::filesystem::path path_;
  bool varies_ = false;
};

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_RUN_RUN_PATTERN_H_
