#include <unistd.h>

#include <map>
#include <memory>

#include "api/source_root.h"
#include "attribution/timeline/analyze.h"
#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/output.h"
#include "cli/recordings/profile_flags.h"
#include "report/page/html.h"
#include "report/report.h"

namespace warpline::cli {
namespace {

struct ReportArgs {
  ProfileArgs profile;
  std::string format;
  std::string by = "kernel";
  std::string source_root;
  bool instructions = false;
};

int RunReport(const ReportArgs& args) {
  const std::string format =
      OutputFormat(args.format, args.profile.output,
                   {"markdown", "sarif", "json", "csv", "html", "pprof", "folded"});
  if (format == "pprof" && args.profile.output.empty() && isatty(STDOUT_FILENO) != 0) {
    return FailUsage("pprof is a binary format. Name a file with -o.");
  }
  if (args.instructions && format != "json") {
    return FailUsage("--instructions goes with --format json. For text, use `annotate --sass`.");
  }
  if (args.profile.sass && format != "html") {
    return FailUsage("--sass goes with --format html. For text, use `annotate --sass`.");
  }
  if (args.by != "kernel" && (format == "csv" || format == "html" || format == "sarif")) {
    return FailUsage(
        "--by goes with text and Markdown. The page, JSON, pprof and folded stacks always have "
        "callers.");
  }
  return ShowProfile(
      args.profile, format,
      [&](std::ostream& out, const OpenProfile& profile, ReportOptions options) {
        options.instructions = args.instructions;
        options.by = args.by == "caller"  ? RankBy::kCaller
                     : args.by == "range" ? RankBy::kRange
                                          : RankBy::kKernel;
        const bool has_paths = format == "markdown" || format == "sarif";
        const bool only_lines = has_paths || format == "text" || format == "csv";
        const Results& results = only_lines ? profile.state.summary() : profile.state.Detailed();
        options.source_root = args.source_root;
        if (has_paths) options = api::WithSourceRoot(options, results);
        if (format == "html") {
          const absl::StatusOr<Timeline> timeline =
              attribution::AnalyzeTimeline(*profile.state.recording(), results);
          return report::WriteHtml(out, results, options, timeline.ok() ? &*timeline : nullptr,
                                   profile.sass);
        }
        if (format == "csv" || format == "pprof" || format == "folded")
          WarnOfLosses(results.warnings);
        const std::map<std::string, decltype(&report::WriteJson)> writers = {
            {"text", report::WriteHotspots},     {"json", report::WriteJson},
            {"markdown", report::WriteMarkdown}, {"sarif", report::WriteSarif},
            {"csv", report::WriteCsv},           {"pprof", report::WritePprof},
            {"folded", report::WriteFolded}};
        writers.at(format)(out, results, options);
      });
}

}  // namespace

Command ReportCommand() {
  auto args = std::make_shared<ReportArgs>();
  return {
      .name = "report",
      .summary = "Show a recording's hotspots, or export it",
      .examples = {"warpline report solve.wlp", "warpline report solve.wlp -o solve.html",
                   "warpline report solve.wlp --format markdown",
                   "warpline report train.wlp --by caller",
                   "warpline report rank*.wlp --kernel 'spmv|dot' --top 20",
                   "warpline report solve.wlp --format json | jq '.kernels[0].lines[0]'"},
      .flags = ProfileFlags(
          args->profile,
          {{"--format",
            &args->format,
            "Default: the extension of OUT, else text",
            {.choices = {"text", "json", "csv", "html", "markdown", "sarif", "pprof", "folded"}}},
           {"--by",
            &args->by,
            "Rank kernels (default), the host lines that launch them, or named ranges",
            {.choices = {"kernel", "caller", "range"}}},
           SourceRootFlag(args->source_root),
           {"--instructions", &args->instructions, "In JSON, list each instruction too"},
           {"--sass", &args->profile.sass, "In HTML, show operands too (uses nvdisasm)"}}),
      .run = [args] { return RunReport(*args); }};
}

}  // namespace warpline::cli
