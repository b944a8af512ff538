#include "cli/run/run_pattern.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "sampling/collector.h"
#include "sampling/launcher_protocol.h"
#include "sampling/this_process.h"

namespace warpline::cli {
namespace {

// A rank of 0 alone does not say: Slurm gives one to every batch script.
bool IsOneOfSeveralRanks(const recording::ProcessInfo& self) {
  if (self.rank != 0U) return self.rank.has_value();
  const std::array sizes{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "WORLD_SIZE"};
  return std::any_of(sizes.begin(), sizes.end(), [](const char* name) {
    const char* text = std::getenv(name);
    int size = 0;
    return text != nullptr && absl::SimpleAtoi(text, &size) && size > 1;
  });
}

}  // namespace

std::filesystem::path WithTag(std::filesystem::path path, const std::string& tag) {
  return path.replace_filename(
      absl::StrCat(path.stem().string(), ".", tag, path.extension().string()));
}

absl::StatusOr<OutputPattern> OutputPattern::Parse(const std::string& text) {
  OutputPattern pattern;
  pattern.path_ = text;
  if (!pattern.path_.has_filename() || text == "-") {
    return absl::InvalidArgumentError(absl::StrCat("-o takes a file's name, not '", text, "'"));
  }
  const auto has = [](const std::filesystem::path& part, const char* field) {
    return absl::StrContains(absl::StrReplaceAll(part.string(), {{"%%", ""}}), field);
  };
  const std::filesystem::path name = pattern.path_.filename();
  for (const char* field : {"%r", "%h", "%p"}) {
    pattern.varies_ |= has(name, field);
    if (!has(pattern.path_.parent_path(), field)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("-o takes ", field, " in the file's name, but not in its folder's"));
  }
  if (has(absl::StrReplaceAll(name.string(), {{"%%", ""}, {"%r", ""}, {"%h", ""}, {"%p", ""}}),
          "%")) {
    return absl::InvalidArgumentError(
        "-o knows %r (rank), %h (host), %p (pid) and %% (a percent sign), and no other %");
  }
  const recording::ProcessInfo self = sampling::DescribeThisProcess();
  if (IsOneOfSeveralRanks(self) && !has(name, "%r") && !has(name, "%p")) {
    pattern.path_ = WithTag(pattern.path_, std::to_string(self.rank.value_or(0)));
  }
  return pattern;
}

std::filesystem::path OutputPattern::For(const recording::ProcessInfo& process) const {
  const uint32_t rank = process.rank.value_or(sampling::RankFromEnvironment().value_or(0));
  return path_.parent_path() /
         absl::StrReplaceAll(path_.filename().string(),
                             {{"%%", "%"},
                              {"%r", std::to_string(rank)},
                              {"%h", absl::StrReplaceAll(process.host, {{"/", "_"}})},
                              {"%p", std::to_string(process.pid)}});
}

}  // namespace warpline::cli
