#include "attribution/warnings.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "attribution/grouped.h"
#include "attribution/projection/explanations.h"
#include "recording/loss.h"
#include "symbolize/names.h"

namespace warpline::attribution {
namespace {

template <typename Test>
std::vector<std::string> NamesOfKernels(const model::Analysis& analysis, Test test) {
  std::vector<std::string> names;
  for (const model::Kernel& kernel : analysis.kernels) {
    if (test(kernel)) names.push_back(kernel.short_name);
  }
  return names;
}

void WarnOfKernels(model::Analysis& analysis) {
  const std::vector<std::string> lineless =
      NamesOfKernels(analysis, [](const model::Kernel& kernel) {
        return kernel.why_no_lines == model::WhyNoLines::kNoLineTable;
      });
  if (!lineless.empty()) {
    // Beside code that has lines, these are mostly libraries, and nothing is amiss.
    const bool is_note = std::ranges::any_of(
        analysis.kernels, [](const model::Kernel& kernel) { return !kernel.why_no_lines; });
    analysis.warnings.push_back(
        {"no_line_info",
         absl::StrCat("There is no line table for ", ListSome(lineless),
                      ", so the time is shown under the kernel's name. ", kLineInfoRemedy),
         is_note});
  }
  const std::vector<std::string> gridless = NamesOfKernels(
      analysis, [](const model::Kernel& kernel) { return !kernel.shape && !kernel.launches; });
  if (!gridless.empty()) {
    analysis.warnings.push_back(
        {"launches_unknown",
         absl::StrCat("warpline saw no launch of ", ListSome(gridless),
                      ". The time shown assumes that the grid filled the GPU, and is too short if "
                      "it did not. `--collect timeline` measures the time, unless the kernel was "
                      "launched from the GPU.")});
  }
}

// Only recordings of versions 1 and 2 have counting windows in a timed process.
void NoteCountingWindows(model::Analysis& analysis) {
  const auto most = std::max_element(
      analysis.processes.begin(), analysis.processes.end(),
      [](const Process& a, const Process& b) { return a.counting_ns < b.counting_ns; });
  if (most == analysis.processes.end() || most->counting_windows == 0) return;
  analysis.warnings.push_back(
      {"counting_windows",
       absl::StrFormat(
           "Counting %d %s took %.0f ms, which the program's own timers include and the "
           "kernel times here do not. This release no longer counts in the profiled run.",
           most->counting_windows, most->counting_windows == 1 ? "launch" : "launches",
           std::max(1.0, static_cast<double>(most->counting_ns) / 1e6)),
       true});
}

}  // namespace

std::string ListSome(const std::vector<std::string>& items) {
  constexpr ptrdiff_t kMost = 3;
  if (std::ssize(items) <= kMost) return absl::StrJoin(items, ", ");
  return absl::StrCat(absl::StrJoin(items.begin(), items.begin() + kMost, ", "), " and ",
                      items.size() - kMost, " more");
}

void WarnOfUnnamedCallees(const model::Kernel& kernel, const KernelFacts& facts,
                          std::vector<Warning>& warnings) {
  if (facts.unnamed_share == 0 || kernel.cost.samples == 0) return;
  warnings.push_back(
      {"callees_unnamed",
       absl::StrFormat(
           "%s lacks up to %.0f%% of its samples: those in the functions that it calls. So the "
           "lines of its own body get too large a share of its time%s. %s",
           symbolize::ShortName(kernel.mangled_name), 100 * facts.unnamed_share,
           kernel.time_source == TimeSource::kEstimate ? ", and its estimated time is too short"
                                                       : "",
           kUnnamedCalleesRemedy)});
}

void NoteStrippedCallers(const std::set<std::string>& programs, std::vector<Warning>& warnings) {
  if (programs.empty()) return;
  warnings.push_back(
      {"no_host_symbols",
       absl::StrCat("warpline found no symbols in ", ListSome({programs.begin(), programs.end()}),
                    ", so launches from there show an address. To see their lines, build the host "
                    "code with -g and do not strip it."),
       true});
}

std::vector<Warning> CollectionWarnings(const recording::Recording& recording) {
  std::vector<Warning> warnings;
  warnings.reserve(recording.problems.size());
  for (const recording::Problem& problem : recording.problems) {
    if (problem.code != recording::kSourcesWithheld)
      warnings.push_back({problem.code, problem.message,
                          problem.code == recording::kStillAttached ||
                              problem.code == recording::kPythonFramesMissing});
  }
  std::vector<std::string> ended_early;
  for (const auto& [id, process] : recording.processes) {
    const recording::ProcessInfo& info = process.info;
    if (info.complete || info.collect == recording::Collect::kCounters) continue;
    ended_early.push_back(info.rank ? absl::StrCat("rank ", *info.rank)
                                    : absl::StrCat(info.program, " (pid ", info.pid, ")"));
  }
  if (!ended_early.empty()) {
    warnings.push_back(
        {"partial", absl::StrCat("The recording is partial: ", ListSome(ended_early),
                                 " ended before collection did, so up to the last 0.6 s of "
                                 "samples are missing.")});
  }
  for (const auto& loss : recording.losses) {
    if (loss.second == 0) continue;
    const auto* info =
        std::find_if(recording::kLosses.begin(), recording::kLosses.end(),
                     [&](const recording::LossInfo& known) { return known.code == loss.first; });
    // What follows the count is in the plural.
    const std::string count = loss.second == 1 ? "In one case," : Grouped(loss.second);
    if (info == recording::kLosses.end()) {
      warnings.push_back({loss.first, absl::StrCat(count,
                                                   " losses are of a kind that only a "
                                                   "newer warpline can explain.")});
    } else {
      warnings.push_back(
          {loss.first,
           absl::StrCat(count, " ", std::string(info->what), ". ", std::string(info->remedy)),
           info->severity == recording::Severity::kNote});
    }
  }
  return warnings;
}

void AddAnalysisWarnings(const std::string& filter, const Symbols& symbols,
                         model::Analysis& analysis) {
  // After a failure, kernels may well have run unseen.
  const bool failed = std::any_of(analysis.warnings.begin(), analysis.warnings.end(),
                                  [](const Warning& warning) { return !warning.is_note; });
  if (analysis.kernels.empty() && filter.empty() && failed) {
    analysis.warnings.push_back(
        {"no_kernels", "No kernel was recorded, perhaps because of the problem above."});
  } else if (analysis.kernels.empty()) {
    analysis.warnings.push_back(
        {"no_kernels",
         filter.empty()
             ? "No kernel ran while profiling was on. Check that the program reached "
               "its CUDA work, and that --kernel, --skip or --start did not exclude all of it."
             : absl::StrCat("No kernel's name matches `", filter,
                            "`. Leave out --kernel to see the names.")});
  }
  if (!symbols.errors().empty()) {
    analysis.warnings.push_back(
        {"bad_cubin", absl::StrCat(symbols.errors().size(),
                                   " of the recording's cubins could not be read, so their kernels "
                                   "have no lines. The first error was: ",
                                   symbols.errors().begin()->second)});
  }
  WarnOfKernels(analysis);
  if (!symbols.unknown_architectures().empty()) {
    analysis.warnings.push_back(
        {"blame_off",
         absl::StrCat(
             "This release cannot decode the instructions of sm_",
             absl::StrJoin(symbols.unknown_architectures(), ", sm_"),
             ", so each wait is shown on the line that waited, not on the line that caused it."),
         true});
  }
  NoteCountingWindows(analysis);
}

}  // namespace warpline::attribution
