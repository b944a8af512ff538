#include "cli/recordings/profile_flags.h"

#include <re2/re2.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "api/profile_state.h"
#include "cli/output.h"
#include "cli/recordings/disassemble.h"
#include "recording/file.h"
#include "report/selection.h"

namespace warpline::cli {
namespace {

constexpr uint64_t kWidestText = 10000;

}  // namespace

absl::StatusOr<AnalysisOptions> AnalysisOf(const ProfileArgs& args, const std::string& format) {
  AnalysisOptions options{.inline_view = args.inline_view == "leaf"    ? InlineView::kLeaf
                                         : args.inline_view == "outer" ? InlineView::kOuter
                                                                       : InlineView::kUser,
                          .kernel = args.kernel,
                          .for_sharing = format != "text" || !IsStandardOutput(args.output)};
  if (const RE2 pattern(args.kernel, RE2::Quiet); !pattern.ok()) {
    return absl::InvalidArgumentError("--kernel takes a regular expression: " + pattern.error());
  }
  for (const std::string& pair : args.source_map) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) {
      return absl::InvalidArgumentError("--source-map takes OLD=NEW, not '" + pair + "'");
    }
    options.source_map.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return options;
}

size_t TextWidth(const ProfileArgs& args) {
  if (args.width != 0) return std::min(args.width, kWidestText);
  winsize terminal{};
  const bool to_terminal = args.output.empty() && ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0;
  return to_terminal ? terminal.ws_col : 0;
}

std::vector<Flag> ProfileFlags(ProfileArgs& args, const std::vector<Flag>& own) {
  std::vector<Flag> flags = {
      {"FILE",
       &args.files,
       "Recordings; several are shown as one",
       {.required = true, .is_input = true}},
      {"-o,--output", &args.output, "Write to this file, not to standard output", {.value = "OUT"}},
      {"--kernel", &args.kernel, "Only kernels whose name contains a match", {.value = "REGEX"}},
      {"--top", &args.top, "Only the N slowest kernels (in a report, and lines)", {.value = "N"}},
      {"--inline",
       &args.inline_view,
       "Charge inlined code to your own line (default), the innermost or the outermost",
       {.choices = {"user", "leaf", "outer"}}},
      {"--source-map",
       &args.source_map,
       "Look under NEW for sources that were under OLD; may be repeated",
       {.value = "OLD=NEW"}},
      {"--width",
       &args.width,
       "Columns of text (default: the terminal's, or 100)",
       {.value = "N"}}};
  flags.insert(flags.begin() + 1, own.begin(), own.end());
  return flags;
}

Flag SourceRootFlag(std::string& source_root) {
  return {"--source-root",
          &source_root,
          "Markdown and SARIF give paths from here (default: the Git checkout)",
          {.value = "DIR"}};
}

int ShowProfile(const ProfileArgs& args, const std::string& format, const ProfileWriter& write) {
  const absl::StatusOr<AnalysisOptions> analysis = AnalysisOf(args, format);
  if (!analysis.ok()) return FailUsage(std::string(analysis.status().message()));
  absl::StatusOr<recording::Recording> loaded = recording::LoadAll(args.files);
  if (!loaded.ok()) return ExitStatus(loaded.status());
  const auto facts = std::make_shared<const recording::Recording>(*std::move(loaded));
  const std::shared_ptr<const Profile::State> state = api::AnalyzeToState(facts, *analysis);
  if (!state->status()) return Fail(state->status().message);

  report::Disassembly sass;
  if (args.sass) {
    const absl::Status status =
        Disassemble(*facts, report::Top(state->Detailed().kernels, args.top), sass);
    if (!status.ok())
      Warn("instructions show their opcodes alone: " + std::string(status.message()));
  }
  return ExitStatus(
      WriteOutput(args.output, format, args.files, [&](std::ostream& out, bool color) {
        write(out, {*state, args.sass ? &sass : nullptr},
              {.top = args.top, .width = TextWidth(args), .color = color});
      }));
}

}  // namespace warpline::cli
