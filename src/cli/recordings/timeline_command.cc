#include <memory>

#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/output.h"
#include "report/timeline.h"
#include "warpline/profile.h"

namespace warpline::cli {
namespace {

struct TimelineArgs {
  std::vector<std::string> files;
  std::string format;
  std::string output;
  uint64_t top = 0;
};

int RunTimeline(const TimelineArgs& args) {
  const Result<Profile> profile = Profile::LoadAll(args.files);
  if (!profile) return Fail(profile.status().message);
  const Result<Timeline> timeline = profile->AnalyzeTimeline();
  if (!timeline) return Fail(timeline.status().message);
  const std::string format = OutputFormat(args.format, args.output, {"json", "perfetto"});
  const auto write = format == "json"       ? report::WriteTimelineJson
                     : format == "perfetto" ? report::WriteTimelinePerfetto
                                            : report::WriteTimelineText;
  if (format == "perfetto") WarnOfLosses(timeline->warnings);
  return ExitStatus(
      WriteOutput(args.output, format, args.files, [&](std::ostream& out, bool color) {
        write(out, profile->results(), *timeline, {.top = args.top, .color = color});
      }));
}

}  // namespace

Command TimelineCommand() {
  auto args = std::make_shared<TimelineArgs>();
  return {.name = "timeline",
          .summary = "Show where the wall time went: kernels, copies, and gaps with their causes",
          .examples = {"warpline run --collect timeline -o solve.wlp -- ./solve",
                       "warpline timeline solve.wlp",
                       "warpline timeline solve.wlp --format perfetto -o solve.trace.json"},
          .flags =
              {{"FILE",
                &args->files,
                "Recordings made with --collect timeline or --rerun",
                {.required = true, .is_input = true}},
               {"--format",
                &args->format,
                "Default: the extension of OUT, else text",
                {.choices = {"text", "json", "perfetto"}}},
               {"-o,--output",
                &args->output,
                "Write to this file, not to standard output",
                {.value = "OUT"}},
               {"--top", &args->top, "Only the N largest gaps and groups of gaps", {.value = "N"}}},
          .run = [args] { return RunTimeline(*args); }};
}

}  // namespace warpline::cli
