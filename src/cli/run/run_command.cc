#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/run/run.h"
#include "re2/re2.h"
#include "sampling/collector.h"
#include "sampling/this_process.h"

namespace warpline::cli {
namespace {

constexpr char kDefaultRecording[] = "warpline.wlp";

struct RunArgs {
  std::vector<std::string> argv;
  std::string output;
  std::string collect = "lines";
  std::string start = "auto";
  std::string count = "auto";
  CollectOptions options;  // Receives the flags that need no conversion.
  uint64_t period = 0;
  uint64_t count_launch = CollectOptions().count_launch;
  std::optional<double> count_budget;
  uint64_t overhead_pairs = 5;
  bool rerun = false;
  bool counters = false;
  bool check_overhead = false;
  bool no_sources = false;
  bool no_callers = false;
  bool quiet = false;
};

// What is wrong with the flags, or nothing.
std::string RunUsageError(const RunArgs& args) {
  if (args.period != 0 && (args.period < 5 || args.period > 31)) {
    return "--period takes 5 to 31: a sample every 2^N cycles";
  }
  if (args.count_launch > UINT32_MAX) {
    return "--count-launch takes 1 to 4294967295, or 0 for the mean launch";
  }
  if (args.count_budget > 1e6) return "--count-budget takes at most 1000000 seconds";
  if (args.overhead_pairs < 2 || args.overhead_pairs > 1000) {
    return "--overhead-pairs takes 2 to 1000";
  }
  if (args.rerun && args.count == "none")
    return "--rerun is for counting, which --count none forbids";
  if (const RE2 kernel(args.options.kernel, RE2::Quiet); !kernel.ok()) {
    return "--kernel is not a regular expression: " + kernel.error();
  }
  std::error_code error;
  if (std::filesystem::equivalent(args.output, args.argv.front(), error)) {
    return "-o names the program itself, which the recording would replace";
  }
  return "";
}

CollectOptions CollectOptionsOf(const RunArgs& args) {
  CollectOptions options = args.options;
  if (args.collect == "samples") {
    options.collect = Collect::kSamples;
  } else if (args.collect == "timeline" || args.rerun) {
    options.collect = Collect::kTimeline;
  }
  if (args.count == "with-lines") options.count = Count::kWithLines;
  if (args.count == "all") options.count = Count::kAll;
  if (args.count == "none") options.count = Count::kNone;
  options.manual_start = args.start == "manual";
  options.callers = !args.no_callers;
  options.period = static_cast<uint32_t>(args.period);
  options.count_launch = static_cast<uint32_t>(args.count_launch);
  if (args.count_budget) {
    options.count_budget = std::chrono::round<std::chrono::milliseconds>(
        std::chrono::duration<double>(*args.count_budget));
  }
  return options;
}

int RunWith(const RunArgs& args) {
  if (const std::string error = RunUsageError(args); !error.empty()) return FailUsage(error);
  const absl::StatusOr<OutputPattern> output =
      OutputPattern::Parse(args.output.empty() ? kDefaultRecording : args.output);
  if (!output.ok()) return FailUsage(std::string(output.status().message()));
  WarnIfNamedAsReport(args.output);
  return RunAndReport(
      {.argv = args.argv,
       .output = *output,
       .output_was_named = !args.output.empty(),
       .options = CollectOptionsOf(args),
       .rerun = args.rerun,
       .counters = args.counters,
       .overhead_pairs = args.check_overhead ? args.overhead_pairs : 0,
       .embed_sources = !args.no_sources,
       // One table is enough for a job of many ranks.
       .hotspots = !args.quiet && sampling::DescribeThisProcess().rank.value_or(0) == 0});
}

}  // namespace

Command RunCommand() {
  auto args = std::make_shared<RunArgs>();
  return {
      .name = "run",
      .summary = "Profile a program as it is, save the recording and print the hotspots",
      .examples = {"warpline run -o solve.wlp -- ./solve input.dat",
                   "warpline run --kernel attention --skip 100 --launches 50 -- python train.py",
                   "warpline run --rerun -- ./solve input.dat",
                   "mpirun -n 8 warpline run -o solve.%r.wlp -- ./solve"},
      .flags =
          {{"PROGRAM", &args->argv, "The program and its arguments", {.required = true}},
           {"-o,--output",
            &args->output,
            "The recording (warpline.wlp); %r is rank, %h host, %p pid",
            {.value = "FILE"}},
           {"--collect",
            &args->collect,
            "Besides samples: counts (lines), also a trace, or nothing",
            {.choices = {"lines", "timeline", "samples"}}},
           {"--rerun", &args->rerun, "Run twice: to trace, then for the hardware to count"},
           {"--counters", &args->counters, "Run again, to measure DRAM, cache and tensor activity"},
           {"--kernel",
            &args->options.kernel,
            "Only kernels whose demangled name has a match",
            {.value = "REGEX"}},
           {"--start",
            &args->start,
            "manual: only between cudaProfilerStart and Stop",
            {.choices = {"auto", "manual"}}},
           {"--skip", &args->options.skip, "Let N matching launches pass first", {.value = "N"}},
           {"--launches",
            &args->options.launches,
            "Stop collecting after N launches; the program runs on",
            {.value = "N"}},
           {"--period",
            &args->period,
            "Sample every 2^N cycles, 5 to 31 (chosen for the GPU)",
            {.value = "N"}},
           {"--count",
            &args->count,
            "Which kernels are counted (auto)",
            {.choices = {"auto", "with-lines", "all", "none"}}},
           {"--count-launch",
            &args->count_launch,
            "Count launch N of each kernel, not the mean one",
            {.value = "N"}},
           {"--count-budget",
            &args->count_budget,
            "The most time that counting may take (10)",
            {.value = "SECONDS"}},
           {"--no-sources", &args->no_sources,
            "Keep the text of your sources out of the recording"},
           {"--no-callers", &args->no_callers, "Do not note which host lines launch kernels"},
           {"-q,--quiet", &args->quiet, "Print problems, but no hotspots"},
           {"--check-overhead", &args->check_overhead,
            "Then time native and profiled runs in turn, and state the slowdown"},
           {"--overhead-pairs",
            &args->overhead_pairs,
            "How many pairs of runs --check-overhead times (5)",
            {.value = "N"}}},
      .ends_with_program = true,
      .run = [args] { return RunWith(*args); }};
}

}  // namespace warpline::cli
