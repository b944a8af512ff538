#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/commands.h"
#include "cli/run/collect_flags.h"
#include "cli/run/run.h"

namespace warpline::cli {
namespace {

struct RunArgs {
  std::vector<std::string> argv;
  CollectArgs collect;
  uint64_t overhead_pairs = 5;
  bool rerun = false;
  bool check_overhead = false;
};

// What is wrong with the flags that `attach` does not have, or nothing.
std::string RunUsageError(const RunArgs& args) {
  if (args.overhead_pairs < 2 || args.overhead_pairs > 1000) {
    return "--overhead-pairs takes 2 to 1000";
  }
  if (args.rerun && args.collect.count == "none")
    return "--rerun is for counting, which --count none forbids";
  std::error_code error;
  if (std::filesystem::equivalent(args.collect.output, args.argv.front(), error)) {
    return "-o names the program itself, which the recording would replace";
  }
  return "";
}

int RunWith(const RunArgs& args) {
  if (args.collect.start == "attach") {
    if (args.rerun || args.check_overhead ||
        args.collect != CollectArgs{.start = "attach", .quiet = args.collect.quiet}) {
      Warn("With --start attach, other flags have no effect here. Give them to `warpline attach`.");
    }
    return RunDormant(args.argv);
  }
  if (const std::string error = RunUsageError(args); !error.empty()) return FailUsage(error);
  absl::StatusOr<CollectPlan> plan = PlanCollection(args.collect);
  if (!plan.ok()) return FailUsage(std::string(plan.status().message()));
  if (args.rerun && plan->options.collect == Collect::kLines)
    plan->options.collect = Collect::kTimeline;
  return RunAndReport(
      {*plan, args.argv, args.rerun, args.check_overhead ? args.overhead_pairs : 0});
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
      .flags = WithCollectFlags(
          {{"PROGRAM", &args->argv, "The program and its arguments", {.required = true}},
           {"--start",
            &args->collect.start,
            "manual: at cudaProfilerStart; attach: at `warpline attach`",
            {.choices = {"auto", "manual", "attach"}}},
           {"--rerun", &args->rerun, "Run twice: to trace, then for the hardware to count"},
           {"--check-overhead", &args->check_overhead,
            "Then time native and profiled runs in turn, and state the slowdown"},
           {"--overhead-pairs",
            &args->overhead_pairs,
            "How many pairs of runs --check-overhead times (5)",
            {.value = "N"}}},
          args->collect),
      .ends_with_program = true,
      .run = [args] { return RunWith(*args); }};
}

}  // namespace warpline::cli
