#include "cli/run/run_again.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/progress.h"
#include "report/numbers.h"

namespace warpline::cli {
namespace {

// Ages the files that mark counted launches. It counts ticks and not the files' times, which
// another host's clock may have set, and which run on while the job is suspended.
class Watchdog {
 public:
  explicit Watchdog(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // How long the oldest counted launch has run.
  std::chrono::milliseconds Tick() {
    std::map<Marker, int> ticks;
    int most = 0;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder_, error), end; entry != end;
         entry.increment(error)) {
      if (!entry->path().string().ends_with(sampling::kCountingSuffix)) continue;
      const Marker marker{entry->path(), entry->last_write_time(error)};
      most = std::max(most, ticks_[marker]);
      ticks[marker] = ticks_[marker] + 1;
    }
    ticks_ = std::move(ticks);
    return most * Supervisor::kTick;
  }

 private:
  using Marker = std::pair<std::filesystem::path, std::filesystem::file_time_type>;
  std::filesystem::path folder_;
  std::map<Marker, int> ticks_;
};

double MedianOf(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::string DescribeOverhead(const std::vector<double>& native_ns,
                             const std::vector<double>& profiled_ns) {
  std::vector<double> ratios;
  ratios.reserve(native_ns.size());
  for (size_t i = 0; i < native_ns.size(); ++i) ratios.push_back(profiled_ns[i] / native_ns[i]);
  const auto [least, most] = std::minmax_element(ratios.begin(), ratios.end());
  return absl::StrFormat(
      "Overhead: profiled, the program takes %.2fx its native wall time (the median of %d pairs of "
      "runs, from %.2fx to %.2fx): %s against %s, start-up and counting included.%s",
      MedianOf(ratios), ratios.size(), *least, *most, report::Duration(MedianOf(profiled_ns)),
      report::Duration(MedianOf(native_ns)),
      *least <= 1 && *most >= 1 ? " That is within the noise." : "");
}

}  // namespace

Program::Program(std::vector<std::string> argv, std::filesystem::path injection_library)
    : argv_(std::move(argv)),
      injection_library_(std::move(injection_library)),
      input_offset_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

Launch Program::Prepare(const sampling::LauncherRequest* request) const {
  if (input_offset_ >= 0) lseek(STDIN_FILENO, input_offset_, SEEK_SET);
  Launch launch{.argv = argv_};
  if (request != nullptr) {
    std::error_code error;  // The library says so if it cannot write there.
    std::filesystem::create_directory(request->parts_folder, error);
    launch.environment = sampling::ToEnvironment(*request, injection_library_);
  }
  return launch;
}

std::optional<recording::Problem> RunToCount(Supervisor& supervisor, const Program& program,
                                             const sampling::LauncherRequest& request,
                                             const sampling::ShapesByKernel& shapes,
                                             const Ending& first) {
  // Opening and closing the window take time of their own.
  const auto limit = request.options.count_budget + std::chrono::seconds(1);
  Watchdog watchdog(request.parts_folder);
  bool stuck = false;
  const Launch launch = program.Prepare(&request);
  sampling::WriteCountedShapes(request.parts_folder, shapes);
  const absl::StatusOr<Ending> ending = supervisor.Run(launch, [&] {
    stuck |= watchdog.Tick() > limit;
    return stuck ? Supervisor::Verdict::kKill : Supervisor::Verdict::kGoOn;
  });
  if (stuck) {
    return recording::Problem{
        "rerun_stuck",
        "The counting run was ended, because a counted launch outlasted the time budget: the "
        "kernel is too long, or waits for a later one. Times and earlier counts are kept. Leave "
        "the kernel out with --kernel, or raise --count-budget."};
  }
  if (ending.ok() && *ending == first) return std::nullopt;
  return recording::Problem{
      "rerun_differed",
      absl::StrCat("The counting run ",
                   ending.ok() ? ending->Describe() : std::string(ending.status().message()),
                   ", while the first ", first.Describe(),
                   ", so counts may be missing or be of other work. --rerun needs a program that "
                   "does the same twice.")};
}

std::optional<recording::Problem> RunForCounters(Supervisor& supervisor, const Program& program,
                                                 const sampling::LauncherRequest& request,
                                                 const Ending& first) {
  const absl::StatusOr<Ending> ending = supervisor.Run(program.Prepare(&request));
  if (ending.ok() && *ending == first) return std::nullopt;
  return recording::Problem{
      recording::kCountersIncomplete,
      absl::StrCat("The run for --counters ",
                   ending.ok() ? ending->Describe() : std::string(ending.status().message()),
                   ", while the first ", first.Describe(),
                   ", so its figures may be missing or be of other work. --counters needs a "
                   "program that does the same twice.")};
}

std::string MeasureOverhead(Supervisor& supervisor, const Program& program,
                            const sampling::LauncherRequest& request, const Ending& first,
                            uint64_t pairs) {
  const Progress progress;
  std::vector<double> native_ns;
  std::vector<double> profiled_ns;
  for (uint64_t run = 0; run < 2 * pairs; ++run) {
    if (supervisor.Interrupted()) return "The overhead is unknown: the check was interrupted.";
    progress.Show("checking the overhead, run", run + 1, 2 * pairs);
    // Each side goes first in every other pair, so that a machine that warms up favours neither.
    const bool profiled = run % 4 == 1 || run % 4 == 2;
    Launch launch = program.Prepare(profiled ? &request : nullptr);
    launch.silent = true;
    const auto start = std::chrono::steady_clock::now();
    const absl::StatusOr<Ending> ending = supervisor.Run(launch);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    std::error_code error;
    std::filesystem::remove_all(request.parts_folder, error);
    if (!ending.ok()) return "The overhead is unknown: " + std::string(ending.status().message());
    if (*ending != first) {
      return absl::StrCat("The overhead is unknown: a ", profiled ? "profiled" : "native", " run ",
                          ending->Describe(), ", while the first ", first.Describe(), ".");
    }
    (profiled ? profiled_ns : native_ns).push_back(time.count());
  }
  return DescribeOverhead(native_ns, profiled_ns);
}

}  // namespace warpline::cli
