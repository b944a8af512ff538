#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "advice/compare/compare.h"
#include "api/source_root.h"
#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/output.h"
#include "cli/recordings/profile_flags.h"
#include "report/diff.h"
#include "report/page/html.h"
#include "warpline/comparison.h"
#include "warpline/profile.h"

namespace warpline::cli {
namespace {

struct DiffArgs {
  std::string old_file;
  std::string new_file;
  ProfileArgs shared;
  std::string format;
  std::string by = "kernel";
  std::string source_root;
  std::optional<double> fail_over;
};

int RunDiff(const DiffArgs& args) {
  if (args.fail_over && !(std::isfinite(*args.fail_over) && *args.fail_over >= 0)) {
    return FailUsage("--fail-over takes a percentage, such as 5");
  }
  const std::string format =
      OutputFormat(args.format, args.shared.output, {"json", "html", "markdown"});
  if (args.by != "kernel" && format != "text" && format != "markdown") {
    return FailUsage("--by goes with text and Markdown. The page and JSON always have callers.");
  }
  const absl::StatusOr<AnalysisOptions> analysis = AnalysisOf(args.shared, format);
  if (!analysis.ok()) return FailUsage(std::string(analysis.status().message()));
  const Result<Profile> before = Profile::Load(args.old_file, *analysis);
  if (!before) return Fail(before.status().message);
  const Result<Profile> after = Profile::Load(args.new_file, *analysis);
  if (!after) return Fail(after.status().message);

  const Comparison comparison = Compare(*before, *after);
  int status = ExitStatus(WriteOutput(
      args.shared.output, format, {args.old_file, args.new_file},
      [&](std::ostream& out, bool color) {
        const ReportOptions options{.top = args.shared.top,
                                    .width = TextWidth(args.shared),
                                    .color = color,
                                    .by = args.by == "caller" ? RankBy::kCaller : RankBy::kKernel,
                                    .source_root = args.source_root};
        if (format == "json") {
          report::WriteDiffJson(out, comparison, options);
        } else if (format == "html") {
          report::WriteComparisonHtml(out, comparison, before->results(), after->results(),
                                      {args.old_file, args.new_file});
        } else if (format == "markdown") {
          report::WriteDiffMarkdown(out, comparison, after->results(),
                                    api::WithSourceRoot(options, after->results()));
        } else {
          report::WriteDiffText(out, comparison, options);
        }
      }));
  if (!args.fail_over) return status;
  if (advice::EndsEarlier(before->results(), after->results())) {
    status = Fail("The new recording is incomplete, so its time cannot be compared with the old.");
  }
  for (const std::string& reason : advice::Regressions(comparison, *args.fail_over)) {
    status = Fail(reason);
  }
  return status;
}

}  // namespace

Command DiffCommand() {
  auto args = std::make_shared<DiffArgs>();
  std::vector<Flag> flags = ProfileFlags(
      args->shared, {{"NEW",
                      &args->new_file,
                      "The recording after it",
                      {.value = "FILE", .required = true, .is_input = true}},
                     {"--format",
                      &args->format,
                      "Default: the extension of OUT, else text",
                      {.choices = {"text", "json", "html", "markdown"}}},
                     {"--by",
                      &args->by,
                      "Compare kernels (default), or the host lines that launch them",
                      {.choices = {"kernel", "caller"}}},
                     SourceRootFlag(args->source_root),
                     {"--fail-over",
                      &args->fail_over,
                      "Exit with 1 if the total or a kernel is slower by more than this",
                      {.value = "PERCENT"}}});
  // In place of the list of files.
  flags.front() = {"OLD",
                   &args->old_file,
                   "The recording before a change",
                   {.value = "FILE", .required = true, .is_input = true}};
  return {.name = "diff",
          .summary = "Compare two recordings, kernel by kernel and line by line",
          .examples = {"warpline diff before.wlp after.wlp",
                       "warpline diff main.wlp branch.wlp --fail-over 5",
                       "warpline diff main.wlp branch.wlp -o comment.md"},
          .flags = flags,
          .run = [args] { return RunDiff(*args); }};
}

}  // namespace warpline::cli
