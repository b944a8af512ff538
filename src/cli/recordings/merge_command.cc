#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "api/finish.h"
#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/progress.h"
#include "recording/file.h"

namespace warpline::cli {
namespace {

struct MergeArgs {
  std::vector<std::string> files;
  std::string output;
  bool embed_sources = false;
};

// As after `merge -o *.wlp`, where the shell makes the first recording the output.
bool WouldLoseARecording(const std::string& output, const recording::Recording& merged) {
  if (!recording::IsRecording(output)) return false;
  const auto old = recording::LoadProcesses(output);
  return !old.ok() || !std::ranges::all_of(*old, [&](const auto& process) {
    return merged.processes.contains(process.first);
  });
}

absl::Status MergeFiles(const MergeArgs& args) {
  const Progress progress;
  absl::StatusOr<recording::Recording> merged = recording::LoadAll(
      args.files, [&](size_t done) { progress.Show("merged", done, args.files.size()); });
  if (!merged.ok()) return merged.status();
  if (WouldLoseARecording(args.output, *merged)) {
    return absl::InvalidArgumentError(args.output +
                                      " is a recording that the inputs do not contain. Give -o "
                                      "another name, or remove it first.");
  }
  // The original names a folder of parts, which the merged file does not need.
  if (std::erase_if(merged->problems,
                    [](const auto& each) { return each.code == recording::kRunUnfinished; }) > 0) {
    merged->problems.insert({recording::kRunUnfinished,
                             "`warpline run` had not finished this recording, so it is partial."});
  }
  progress.Show("saving");
  // Only on request, since another person's recording could name any of this user's files.
  api::Finish(*merged, {.sources = args.embed_sources ? api::Sources::kEmbedForStranger
                                                      : api::Sources::kLeaveAsIs});
  return recording::Save(*merged, args.output);
}

}  // namespace

Command MergeCommand() {
  auto args = std::make_shared<MergeArgs>();
  return {.name = "merge",
          .summary = "Combine recordings, such as those of a job's ranks, into one",
          .examples = {"warpline merge solve.*.wlp -o job.wlp"},
          .flags =
              {{"FILE",
                &args->files,
                "The recordings",
                {.value = "FILE", .required = true, .is_input = true}},
               {"-o,--output", &args->output, "Where to write", {.value = "OUT", .required = true}},
               {"--embed-sources", &args->embed_sources,
                "Add the sources that the recordings lack, from this machine"}},
          .run = [args] {
            if (args->output == "-") return FailUsage("-o takes a file's name, not '-'");
            WarnIfNamedAsReport(args->output);
            return ExitStatus(MergeFiles(*args));
          }};
}

}  // namespace warpline::cli
