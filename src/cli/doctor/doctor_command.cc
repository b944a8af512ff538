#include <algorithm>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "cli/commands.h"
#include "cli/doctor/doctor_lines.h"
#include "cli/output.h"
#include "cli/process/injection_library.h"
#include "cuda/diagnosis.h"
#include "report/text.h"

namespace warpline::cli {
namespace {

using cuda::Check;

std::vector<Check> AllChecks(const std::string& file) {
  std::vector<Check> checks;
  const auto library = FindInjectionLibrary();
  checks.push_back({"warpline", library.ok() ? Check::Outcome::kPassed : Check::Outcome::kFailed,
                    library.ok() ? WARPLINE_VERSION ", with " + library->string()
                                 : std::string(library.status().message())});
  // This starts a child, which comes before the driver starts its threads.
  std::optional<Check> lines;
  if (!file.empty()) lines = CheckLineTables(file);
  for (Check& check : cuda::Diagnose()) checks.push_back(std::move(check));
  if (lines) checks.push_back(*std::move(lines));
  return checks;
}

void WriteChecks(std::ostream& out, const std::vector<Check>& checks, bool color) {
  constexpr size_t kMarkWidth = 9;
  size_t width = 0;
  for (const Check& check : checks) width = std::max(width, report::Width(check.subject));
  for (const Check& check : checks) {
    std::pair mark{"skipped", report::Style::kDim};
    if (check.outcome == Check::Outcome::kPassed) mark = {"ok", report::Style::kGood};
    if (check.outcome == Check::Outcome::kFailed) mark = {"FAILED", report::Style::kHot};
    const std::string lead = std::string(kMarkWidth, ' ') +
                             report::AlignLeft(report::Printable(check.subject), width + 2);
    out << report::Paint(report::AlignLeft(mark.first, kMarkWidth), mark.second, color)
        << report::Wrap(lead, report::Printable(check.message)).substr(kMarkWidth);
  }
}

int Examine(const std::string& file) {
  const std::vector<Check> checks = AllChecks(file);
  const absl::Status written =
      WriteStandardOutput([&](std::ostream& out, bool color) { WriteChecks(out, checks, color); });
  const bool failed = std::any_of(checks.begin(), checks.end(), [](const Check& check) {
    return check.outcome == Check::Outcome::kFailed;
  });
  return failed ? kExitFailure : ExitStatus(written);
}

}  // namespace

Command DoctorCommand() {
  auto file = std::make_shared<std::string>();
  return {.name = "doctor",
          .summary = "Check that this machine, and a program, can be profiled",
          .examples = {"warpline doctor ./solve"},
          .flags = {{"FILE",
                     file.get(),
                     "A program, library or cubin whose line tables to check",
                     {.value = "FILE"}}},
          .run = [file] { return Examine(*file); }};
}

}  // namespace warpline::cli
