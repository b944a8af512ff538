#include "attribution/warnings.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "recording/loss.h"
#include "symbolize/names.h"

namespace warpline::attribution {
namespace {

constexpr char kLineInfoRemedy[] =
    "Compile with -lineinfo, which does not slow the code (libraries such as cuBLAS have none).";
constexpr char kUnnamedCalleesRemedy[] =
    "Under -rdc or -G, CUPTI names their samples only if profiling began before their code was "
    "loaded. Use `warpline run` without --kernel, --skip and --start, or compile with -lineinfo "
    "alone. After a late start, --rerun gives the hardware's counts of their lines, but no times.";

// Older recordings have these reasons from the profiled run itself, and newer ones from the second
// run of --rerun. The remedy must suit both.
std::string NotByHardware(const char* why) {
  return absl::StrCat(why, " A new run without --rerun emulates it, or says why it cannot.");
}

std::string Explain(recording::Uncounted reason) {
  using recording::Uncounted;
  switch (reason) {
    case Uncounted::kTooFewLaunches:
      return "The launch that was to be counted never came. Run again without --count-launch: one "
             "launch is then enough, with or without --rerun.";
    case Uncounted::kNoLineTable:
      return "It has no line table. Compile with -lineinfo, or use --count all.";
    case Uncounted::kOnlyInGraphs:
      return NotByHardware("It ran only in graphs, where the hardware cannot count.");
    case Uncounted::kDeviceBusy:
      return NotByHardware(
          "Other work kept the GPU too busy to count, and --count-launch N chooses another "
          "launch.");
    case Uncounted::kTooLong:
      return NotByHardware("Counting by the hardware would have outlasted --count-budget.");
    case Uncounted::kBudgetSpent:
      return "The time for counting was used up. Raise --count-budget, or choose it with --kernel.";
    case Uncounted::kStreamCapture:
      return NotByHardware("The hardware cannot count while a stream is being captured.");
    case Uncounted::kPeerAccess:
      return NotByHardware("NCCL or peer access is in use, so counting it on the GPU could hang.");
    case Uncounted::kFailed:
      return "CUPTI refused to count it. `warpline doctor` checks the set-up.";
    case Uncounted::kSwitchedOff:
      return "Counting was switched off. Leave out --count none.";
    case Uncounted::kArgumentsUnseen:
      return "Its arguments were not seen: it ran in a graph that was built before profiling "
             "began, or was launched from the GPU. Start profiling before the graph is built.";
    case Uncounted::kNoCubin:
      return "Its code was not recorded, so it could not be emulated. Use --rerun.";
    case Uncounted::kUnknownArchitecture:
      return "This release cannot emulate this GPU's instructions. Use --rerun.";
    case Uncounted::kNotEmulated:
      return "Its code could not be read, or is past a limit of emulation. Use --rerun.";
  }
  return "The reason is one that this release does not know.";
}

bool HasLineWithTime(const Kernel& kernel) {
  return std::any_of(kernel.lines.begin(), kernel.lines.end(),
                     [](const Line& line) { return line.location && line.cost.samples > 0; });
}

template <typename Test>
std::vector<std::string> NamesOfKernels(const Results& results, Test test) {
  std::vector<std::string> names;
  for (const Kernel& kernel : results.kernels) {
    if (test(kernel)) names.push_back(kernel.short_name);
  }
  return names;
}

void WarnOfKernels(Symbols& symbols, Results& results) {
  const std::vector<std::string> lineless = NamesOfKernels(results, [&](const Kernel& kernel) {
    if (kernel.cost.samples == 0 || HasLineWithTime(kernel)) return false;
    return !symbols.errors().contains(kernel.functions.front().cubin);
  });
  if (!lineless.empty()) {
    // Beside code that has lines, these are mostly libraries, and nothing is amiss.
    const bool is_note =
        std::any_of(results.kernels.begin(), results.kernels.end(), HasLineWithTime);
    results.warnings.push_back(
        {"no_line_info",
         absl::StrCat("No line table for ", ListSome(lineless),
                      ", so the time is shown under the kernel's name. ", kLineInfoRemedy),
         is_note});
  }
  const std::vector<std::string> gridless = NamesOfKernels(
      results, [](const Kernel& kernel) { return !kernel.shape && !kernel.launches; });
  if (!gridless.empty()) {
    results.warnings.push_back(
        {"launches_unknown",
         absl::StrCat("No launch was seen of ", ListSome(gridless),
                      ". The time is estimated as if the grid filled the GPU, and is too short if "
                      "it did not. `--collect timeline` measures it.")});
  }
}

// Only recordings of versions 1 and 2 have counting windows in a timed process.
void NoteCountingWindows(Results& results) {
  const auto most = std::max_element(
      results.processes.begin(), results.processes.end(),
      [](const Process& a, const Process& b) { return a.counting_ns < b.counting_ns; });
  if (most == results.processes.end() || most->counting_windows == 0) return;
  results.warnings.push_back(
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

std::string WhyUncounted(const Kernel& kernel, const KernelFacts& facts, bool collects_counts) {
  if (kernel.counts_source) return "";
  if (facts.counted != nullptr) return "This GPU does not count instructions and threads.";
  if (facts.uncounted) return Explain(*facts.uncounted);
  if (!collects_counts) return "This mode collects no counts. Use `--collect lines`, or --rerun.";
  if (!kernel.launches) return Explain(recording::Uncounted::kArgumentsUnseen);
  return "The recording ended before it was counted, or is a timeline from an older release. Run "
         "again, or use --rerun.";
}

std::string WhyNoLinesWithCounts(const Kernel& kernel) {
  const bool has_lines =
      std::ranges::any_of(kernel.lines, [](const Line& line) { return line.location.has_value(); });
  return has_lines ? "" : absl::StrCat("It has no line table. ", kLineInfoRemedy);
}

std::string WhyNoLines(const Kernel& kernel, const KernelFacts& facts, Symbols& symbols) {
  if (HasLineWithTime(kernel)) return "";
  const recording::CubinId id = kernel.functions.front().cubin;
  const symbolize::Cubin* cubin = symbols.Open(id);
  const bool damaged = symbols.errors().contains(id);
  if (kernel.cost.samples > 0) {
    return damaged ? "Its cubin could not be read, and a warning says why."
                   : absl::StrCat("It has no line table. ", kLineInfoRemedy);
  }
  if (facts.unnamed_share > 0) {
    return absl::StrCat("Most of its time may be in the functions that it calls. ",
                        kUnnamedCalleesRemedy);
  }
  const auto unsampled = [](const ShapeLaunches& shape) {
    return shape.launches.count > 0 && shape.launches.unsampled >= shape.launches.count;
  };
  if (std::any_of(facts.runs.begin(), facts.runs.end(), [&](const auto& entry) {
        const Run& run = entry.second;
        return !run.samples_complete ||
               (!run.shapes.empty() &&
                std::all_of(run.shapes.begin(), run.shapes.end(), unsampled));
      })) {
    return "It has no samples: sampling failed or lost some, and a warning says why.";
  }
  return absl::StrCat(
      "It was too short to draw a sample. Launch it more often, or sample more often with a "
      "smaller --period.",
      cubin != nullptr && !cubin->has_lines() ? " It also needs -lineinfo." : "");
}

void WarnOfUnnamedCallees(const Kernel& kernel, const KernelFacts& facts,
                          std::vector<Warning>& warnings) {
  if (facts.unnamed_share == 0 || kernel.cost.samples == 0) return;
  warnings.push_back(
      {"callees_unnamed",
       absl::StrFormat(
           "%s lacks up to %.0f%% of its samples, in the functions that it calls, so its "
           "own lines read high%s. %s",
           symbolize::ShortName(kernel.mangled_name), 100 * facts.unnamed_share,
           kernel.time_source == TimeSource::kEstimate ? " and its time low" : "",
           kUnnamedCalleesRemedy)});
}

std::vector<Warning> CollectionWarnings(const recording::Recording& recording) {
  std::vector<Warning> warnings;
  warnings.reserve(recording.problems.size());
  for (const recording::Problem& problem : recording.problems) {
    warnings.push_back({problem.code, problem.message});
  }
  std::vector<std::string> ended_early;
  for (const auto& [id, process] : recording.processes) {
    const recording::ProcessInfo& info = process.info;
    if (info.complete) continue;
    ended_early.push_back(info.rank ? absl::StrCat("rank ", *info.rank)
                                    : absl::StrCat(info.program, " (pid ", info.pid, ")"));
  }
  if (!ended_early.empty()) {
    warnings.push_back({"partial", absl::StrCat("The recording is partial: ", ListSome(ended_early),
                                                " ended before collection did, so up to the last 2 "
                                                "seconds are missing.")});
  }
  for (const auto& loss : recording.losses) {
    if (loss.second == 0) continue;
    const auto* info =
        std::find_if(recording::kLosses.begin(), recording::kLosses.end(),
                     [&](const recording::LossInfo& known) { return known.code == loss.first; });
    if (info == recording::kLosses.end()) {
      warnings.push_back({loss.first, absl::StrCat(loss.second,
                                                   " losses are of a kind that only a "
                                                   "newer warpline can explain.")});
    } else {
      warnings.push_back(
          {loss.first,
           absl::StrCat(loss.second, " ", std::string(info->what), ". ", std::string(info->remedy)),
           info->severity == recording::Severity::kNote});
    }
  }
  return warnings;
}

void AddAnalysisWarnings(const std::string& filter, Symbols& symbols, Results& results) {
  // After a failure, kernels may well have run unseen.
  const bool failed = std::any_of(results.warnings.begin(), results.warnings.end(),
                                  [](const Warning& warning) { return !warning.is_note; });
  if (results.kernels.empty() && filter.empty() && failed) {
    results.warnings.push_back(
        {"no_kernels", "No kernel was recorded, perhaps for the reason above."});
  } else if (results.kernels.empty()) {
    results.warnings.push_back(
        {"no_kernels", filter.empty()
                           ? "No kernel ran while profiling was on. Check that the program reached "
                             "its CUDA work, and any --kernel, --skip or --start."
                           : absl::StrCat("No kernel's name matches `", filter,
                                          "`. Leave out --kernel to see the names.")});
  }
  if (!symbols.errors().empty()) {
    results.warnings.push_back(
        {"bad_cubin", absl::StrCat(symbols.errors().size(),
                                   " of the recording's cubins could not be read, so their kernels "
                                   "have no lines. The first: ",
                                   symbols.errors().begin()->second)});
  }
  WarnOfKernels(symbols, results);
  if (!symbols.unknown_architectures().empty()) {
    results.warnings.push_back(
        {"blame_off",
         absl::StrCat("Blame is off for sm_",
                      absl::StrJoin(symbols.unknown_architectures(), ", sm_"),
                      ", whose instructions this release cannot read: a wait is shown on the line "
                      "that waited, not on the one that caused it."),
         true});
  }
  NoteCountingWindows(results);
}

}  // namespace warpline::attribution
