#include "cli/run/collect_flags.h"

#include <chrono>

#include "cli/formats.h"
#include "re2/re2.h"
#include "sampling/this_process.h"

namespace warpline::cli {
namespace {

constexpr char kDefaultRecording[] = "warpline.wlp";

// What is wrong with the flags, or nothing.
std::string CollectUsageError(const CollectArgs& args) {
  if (args.period != 0 && (args.period < 5 || args.period > 31)) {
    return "--period takes 5 to 31: a sample every 2^N cycles";
  }
  if (args.count_launch > UINT32_MAX) {
    return "--count-launch takes 1 to 4294967295, or 0 for the mean launch";
  }
  if (args.count_budget > 1e6) return "--count-budget takes at most 1000000 seconds";
  if (const RE2 kernel(args.kernel, RE2::Quiet); !kernel.ok()) {
    return "--kernel is not a regular expression: " + kernel.error();
  }
  return "";
}

CollectOptions CollectOptionsOf(const CollectArgs& args) {
  CollectOptions options{.kernel = args.kernel, .skip = args.skip, .launches = args.launches};
  if (args.collect == "samples") options.collect = Collect::kSamples;
  if (args.collect == "timeline") options.collect = Collect::kTimeline;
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

}  // namespace

std::vector<Flag> WithCollectFlags(std::vector<Flag> own, CollectArgs& args) {
  own.insert(
      own.end(),
      {
          {"-o,--output",
           &args.output,
           "The recording (warpline.wlp); %r is rank, %h host, %p pid",
           {.value = "FILE"}},
          {"--collect",
           &args.collect,
           "Besides samples: counts (lines), also a trace, or nothing",
           {.choices = {"lines", "timeline", "samples"}}},
          {"--counters", &args.counters,
           "Record again, to measure DRAM, cache and tensor activity"},
          {"--kernel",
           &args.kernel,
           "Only kernels whose demangled name has a match",
           {.value = "REGEX"}},
          {"--skip", &args.skip, "Let N matching launches pass first", {.value = "N"}},
          {"--launches",
           &args.launches,
           "Stop collecting after N launches; the program runs on",
           {.value = "N"}},
          {"--period",
           &args.period,
           "Sample every 2^N cycles, 5 to 31 (chosen for the GPU)",
           {.value = "N"}},
          {"--count",
           &args.count,
           "Which kernels are counted (auto)",
           {.choices = {"auto", "with-lines", "all", "none"}}},
          {"--count-launch",
           &args.count_launch,
           "Count launch N of each kernel, not the mean one",
           {.value = "N"}},
          {"--count-budget",
           &args.count_budget,
           "The most time that counting may take (10)",
           {.value = "SECONDS"}},
          {"--no-sources", &args.no_sources, "Keep the text of your sources out of the recording"},
          {"--no-callers", &args.no_callers, "Do not note which host lines launch kernels"},
          {"-q,--quiet", &args.quiet, "Print problems, but no hotspots"},
      });
  return own;
}

absl::StatusOr<CollectPlan> PlanCollection(const CollectArgs& args) {
  if (const std::string error = CollectUsageError(args); !error.empty())
    return absl::InvalidArgumentError(error);
  const absl::StatusOr<OutputPattern> output =
      OutputPattern::Parse(args.output.empty() ? kDefaultRecording : args.output);
  if (!output.ok()) return output.status();
  WarnIfNamedAsReport(args.output);
  return CollectPlan{
      .output = *output,
      .output_was_named = !args.output.empty(),
      .options = CollectOptionsOf(args),
      .counters = args.counters,
      .embed_sources = !args.no_sources,
      // One table is enough for a job of many ranks.
      .hotspots = !args.quiet && sampling::DescribeThisProcess().rank.value_or(0) == 0};
}

}  // namespace warpline::cli
