// The flags of the commands that show a recording.

#ifndef WARPLINE_CLI_RECORDINGS_PROFILE_FLAGS_H_
#define WARPLINE_CLI_RECORDINGS_PROFILE_FLAGS_H_

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "api/profile_state.h"
#include "cli/command.h"
#include "report/report.h"
#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::cli {

struct ProfileArgs {
  std::vector<std::string> files;
  std::string output;
  std::string kernel;
  std::string inline_view = "user";
  std::vector<std::string> source_map;
  uint64_t top = 0;
  uint64_t width = 0;
  bool sass = false;
};

// `own` follow FILE, and the shared flags follow them. ProfileArgs::sass is left to `own`.
std::vector<Flag> ProfileFlags(ProfileArgs& args, const std::vector<Flag>& own);

// For the commands that write Markdown.
Flag SourceRootFlag(std::string& source_root);

// The options for output in `format`. Fails on wrong usage.
absl::StatusOr<AnalysisOptions> AnalysisOf(const ProfileArgs& args, const std::string& format);

// For ReportOptions::width.
size_t TextWidth(const ProfileArgs& args);

struct OpenProfile {
  const Profile::State& state;
  const report::Disassembly* sass;  // Null unless ProfileArgs::sass is set.
};

using ProfileWriter =
    std::function<void(std::ostream& out, const OpenProfile& profile, ReportOptions options)>;

// Loads the files and has `write` show them. Returns the exit status.
int ShowProfile(const ProfileArgs& args, const std::string& format, const ProfileWriter& write);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_RECORDINGS_PROFILE_FLAGS_H_
