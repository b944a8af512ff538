// The files of one `warpline run`.
//
// Processes write their parts into a folder beside the output, and at the end the command makes
// each output from its parts. In case it does not live that long, it first puts a placeholder at
// the output's path: a recording that names the parts, which readers follow. The placeholder
// replaces an older recording only when there is a part that opens, and that recording is kept in
// the folder, to be put back unless the new one is saved whole.

#ifndef WARPLINE_CLI_RUN_RUN_FILES_H_
#define WARPLINE_CLI_RUN_RUN_FILES_H_

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/run/run_pattern.h"
#include "recording/recording.h"
#include "sampling/collector.h"
#include "sampling/this_process.h"

namespace warpline::cli {

using PartInfos = std::map<std::filesystem::path, recording::ProcessInfo>;

class RunFiles {
 public:
  // Parts by the path that they are saved under.
  using Outputs = std::map<std::filesystem::path, std::vector<std::filesystem::path>>;

  // Makes the folders, and so finds out before the program runs whether the output can be written.
  static absl::StatusOr<RunFiles> Create(const OutputPattern& pattern, bool withholds_sources);

  // For the parts of the run, of the further runs of --rerun and --counters, and of runs that are
  // only timed.
  std::filesystem::path parts_folder() const { return folder_; }
  std::filesystem::path counts_folder() const { return folder_ / "counts"; }
  std::filesystem::path counters_folder() const { return folder_ / "counters"; }
  std::filesystem::path scratch_folder() const { return folder_ / "scratch"; }

  // Keeps the placeholders up to date. To be called now and then while the program runs.
  void Watch();

  // The pids of processes on this host that have a part and are still running.
  std::vector<uint32_t> Writers();

  // What there is to save. A part that does not open becomes one of problems().
  Outputs Sort();
  const std::set<recording::Problem>& problems() const { return problems_; }

  // The parts, merged. One that cannot be read becomes a problem of the result.
  recording::Recording Join(const std::vector<std::filesystem::path>& parts);

  // Whether a part that could not be read may be readable later, as with more memory or room.
  bool has_unread_data() const { return has_unread_data_; }

  // Whether a process could not write all of its part, as on a full disk.
  bool LostWrites() const;

  // Returns where it went. That is beside `path` if something else has written there during the
  // run, or if writes were lost and an older recording is there.
  absl::StatusOr<std::filesystem::path> Save(const recording::Recording& recording,
                                             const std::filesystem::path& path);

  // The output of a run that has no parts, and whether an older file is there.
  std::filesystem::path own_output() const { return pattern_.For(sampling::DescribeThisProcess()); }
  bool HasOlderOutput() const;

  // Puts older recordings back in the place of placeholders that were not replaced.
  void RestoreOlder();
  // Does the same, and removes the other placeholders and the parts.
  void Remove();

 private:
  using Stamp = std::array<int64_t, 4>;  // Differs when a file was replaced or written.

  RunFiles(OutputPattern pattern, bool withholds_sources)
      : pattern_(std::move(pattern)), withholds_sources_(withholds_sources) {}
  static Stamp StampOf(const std::filesystem::path& path);
  // Adds the parts in `folder` that `known` lacks and that open, and returns those. While the
  // program runs, one that does not open is no problem yet.
  std::vector<std::filesystem::path> ReadNewParts(const std::filesystem::path& folder,
                                                  PartInfos& known, bool last_chance = false);
  recording::Problem Unreadable(const absl::Status& why);
  void Place(const std::filesystem::path& path, const std::vector<std::string>& parts);
  bool TakenByAnother(const std::filesystem::path& path) const;

  OutputPattern pattern_;
  bool withholds_sources_;
  Stamp own_output_at_start_{};
  std::filesystem::path folder_;  // Absolute.
  PartInfos parts_;
  std::map<std::filesystem::path, Stamp> placeholders_;
  std::map<std::filesystem::path, std::filesystem::path> older_;  // Links to them, by output.
  std::set<recording::Problem> problems_;
  bool has_unread_data_ = false;
};

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_RUN_RUN_FILES_H_
