#include "cli/run/run.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <ctime>
#include <memory>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/attach/dormant_environment.h"
#include "cli/command.h"
#include "cli/process/child.h"
#include "cli/process/injection_library.h"
#include "cli/run/outcome.h"
#include "cli/run/run_again.h"
#include "cli/run/run_files.h"
#include "recording/file.h"
#include "sampling/launch_ledger.h"

namespace warpline::cli {
namespace {

int FailToStart(const absl::Status& why) {
  // As shells have them.
  constexpr int kExitCannotRun = 126;
  constexpr int kExitNoSuchProgram = 127;
  Fail(std::string(why.message()));
  return absl::IsNotFound(why) ? kExitNoSuchProgram : kExitCannotRun;
}

// One `warpline run`, from the program's start to its saved recording.
class Session {
 public:
  Session(const RunPlan& plan, RunFiles files, std::filesystem::path library)
      : plan_(plan), files_(std::move(files)), program_(plan.argv, std::move(library)) {}

  // Fails if the program cannot start.
  absl::Status Record() {
    Supervisor supervisor;  // Lives on while saving, which Ctrl-C therefore does not cut short.
    sampling::LauncherRequest request{files_.parts_folder(), plan_.options};
    request.captures_sources = plan_.embed_sources;
    if (ledger_ != nullptr) request.ledger = ledger_->address();
    files_.Watch();  // A program that writes a file of the same name then finds ours in place.
    const absl::StatusOr<Ending> ending = supervisor.Run(program_.Prepare(&request), [this] {
      files_.Watch();
      return Supervisor::Verdict::kGoOn;
    });
    if (!ending.ok()) {
      files_.Remove();
      return ending.status();
    }
    ending_ = *ending;
    AwaitStragglers();
    files_.Watch();

    const bool used_cuda = !recording::ListRecordings(files_.parts_folder()).empty();
    const auto may_run_again = [&] {
      return used_cuda && ending_.signal == 0 && !supervisor.Interrupted();
    };
    const bool runs_again =
        may_run_again() && (plan_.rerun || plan_.counters || plan_.overhead_pairs > 0);
    if (plan_.rerun && runs_again) {
      Warn("Running the program again, to count. Any times that it prints will be too long.");
      const sampling::LauncherRequest counting{files_.counts_folder(), plan_.options, true};
      if (auto problem = RunToCount(supervisor, program_, counting, LeadingShapes(), ending_)) {
        outcome_.AddProblem(*std::move(problem));
      }
    } else if (plan_.rerun && used_cuda) {
      outcome_.AddProblem({"rerun_skipped", "There was no counting run: the first was cut short."});
    }
    if (plan_.counters && may_run_again()) {
      ReadCounters(supervisor);
    } else if (plan_.counters && used_cuda) {
      outcome_.AddProblem({recording::kCountersIncomplete,
                           "There was no run for --counters, since an earlier run was cut short."});
    }
    if (plan_.overhead_pairs > 0 && may_run_again()) {
      request.parts_folder = files_.scratch_folder();
      outcome_.AddLastWords(
          MeasureOverhead(supervisor, program_, request, ending_, plan_.overhead_pairs));
    }
    if (runs_again && supervisor.Interrupted()) ending_ = {.signal = supervisor.interruption()};
    outcome_.Save({.sources = plan_.embed_sources ? api::Sources::kEmbed : api::Sources::kWithhold,
                   .started = started_},
                  ledger_.get());
    return absl::OkStatus();
  }

  void Report() {
    if (ending_.signal != 0) Warn("The program " + ending_.Describe() + ".");
    outcome_.Report();
  }

  // A recording that could not be saved is a failure, also of a program that had none.
  Ending ending() const {
    return ending_ == Ending{} && !outcome_.saved_all() ? Ending{.exit_status = kExitFailure}
                                                        : ending_;
  }

 private:
  void ReadCounters(Supervisor& supervisor) {
    Warn("Running the program again, to read the GPU's counters.");
    const sampling::LauncherRequest request{
        .parts_folder = files_.counters_folder(), .options = plan_.options, .reads_counters = true};
    if (auto problem = RunForCounters(supervisor, program_, request, ending_)) {
      outcome_.AddProblem(*std::move(problem));
    }
  }

  // A wrapper that a signal ends at once leaves its children a moment behind.
  void AwaitStragglers() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    std::vector<uint32_t> pids;
    while (!(pids = files_.Writers()).empty() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (pids.empty()) return;
    outcome_.AddProblem(
        {"outlived_program",
         absl::StrCat("The program left GPU processes running (pid ", absl::StrJoin(pids, ", "),
                      "), whose later work is not recorded. Have it wait for them.")});
  }

  // A part that does not open is reported when the recording is saved.
  sampling::ShapesByKernel LeadingShapes() const {
    sampling::ShapesByKernel all;
    for (const std::filesystem::path& path : recording::ListRecordings(files_.parts_folder())) {
      const absl::StatusOr<recording::Recording> part = recording::Load(path);
      if (!part.ok()) continue;
      for (auto& [kernel, shapes] : sampling::LeadingDirectShapes(*part)) all[kernel].merge(shapes);
    }
    return all;
  }

  const RunPlan& plan_;
  RunFiles files_;
  Program program_;
  const std::unique_ptr<sampling::LaunchLedger> ledger_ = sampling::LaunchLedger::Create();
  const std::time_t started_ = std::time(nullptr);

  Ending ending_;
  Outcome outcome_{plan_, files_,
                   "If the program does use a GPU, `warpline doctor` checks the set-up."};
};

}  // namespace

int RunAndReport(const RunPlan& plan) {
  absl::StatusOr<std::filesystem::path> library = FindInjectionLibrary();
  if (!library.ok()) return ExitStatus(library.status());
  absl::StatusOr<RunFiles> files = RunFiles::Create(plan.output, !plan.embed_sources);
  if (!files.ok()) return ExitStatus(files.status());

  Session session(plan, *std::move(files), *std::move(library));
  if (const absl::Status status = session.Record(); !status.ok()) return FailToStart(status);
  std::signal(SIGPIPE, SIG_IGN);  // Under `2>&1 | head`, the status is still the program's.
  session.Report();
  return EndLike(session.ending());
}

int RunDormant(const std::vector<std::string>& argv) {
  const absl::StatusOr<sampling::Variables> variables = DormantEnvironment(JobStartedBy(getpid()));
  if (!variables.ok()) return ExitStatus(variables.status());
  return FailToStart(ReplaceThisProcess({.argv = argv, .environment = *variables}));
}

}  // namespace warpline::cli
