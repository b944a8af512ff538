#include <memory>

#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/recordings/profile_flags.h"
#include "report/report.h"

namespace warpline::cli {

Command AnnotateCommand() {
  auto args = std::make_shared<ProfileArgs>();
  const auto write = [](std::ostream& out, const OpenProfile& profile,
                        const ReportOptions& options) {
    const Results& results =
        profile.sass != nullptr ? profile.state.Detailed() : profile.state.summary();
    report::WriteListing(out, results, options, profile.sass);
  };
  return {.name = "annotate",
          .summary = "Show the source with time, stalls and counts beside each line",
          .examples = {"warpline annotate solve.wlp --kernel spmv",
                       "warpline annotate solve.wlp --kernel spmv --sass",
                       "warpline annotate solve.wlp --source-map /scratch/build=$PWD"},
          .flags = ProfileFlags(
              *args, {{"--sass", &args->sass, "Show each line's instructions (uses nvdisasm)"}}),
          .run = [args, write] {
            return ShowProfile(*args, OutputFormat("", args->output, {}), write);
          }};
}

}  // namespace warpline::cli
