#include "cli/run/run.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <ctime>
#include <iostream>
#include <memory>
#include <set>
#include <sstream>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "api/finish.h"
#include "api/profile_state.h"
#include "attribution/warnings.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/process/child.h"
#include "cli/process/injection_library.h"
#include "cli/progress.h"
#include "cli/run/run_again.h"
#include "cli/run/run_files.h"
#include "recording/file.h"
#include "recording/loss.h"
#include "recording/merge.h"
#include "sampling/launch_ledger.h"

namespace warpline::cli {
namespace {

// As shells have them.
constexpr int kExitCannotRun = 126;
constexpr int kExitNoSuchProgram = 127;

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
        problems_.insert(*std::move(problem));
      }
    } else if (plan_.rerun && used_cuda) {
      problems_.insert({"rerun_skipped", "There was no counting run: the first was cut short."});
    }
    if (plan_.counters && may_run_again()) {
      ReadCounters(supervisor);
    } else if (plan_.counters && used_cuda) {
      problems_.insert({recording::kCountersIncomplete,
                        "There was no run for --counters, since an earlier run was cut short."});
    }
    if (plan_.overhead_pairs > 0 && may_run_again()) {
      request.parts_folder = files_.scratch_folder();
      last_words_.push_back(
          MeasureOverhead(supervisor, program_, request, ending_, plan_.overhead_pairs));
    }
    if (runs_again && supervisor.Interrupted()) ending_ = {.signal = supervisor.interruption()};
    SaveAll();
    return absl::OkStatus();
  }

  void Report() {
    if (ending_.signal != 0) Warn("The program " + ending_.Describe() + ".");
    all_.problems.merge(problems_);
    if (plan_.hotspots && saw_work_) {
      WriteHotspots();  // They end with the warnings.
    } else {
      for (const Warning& warning : attribution::CollectionWarnings(all_)) {
        if (!warning.is_note) Warn(warning.message);
      }
    }
    for (const std::string& words : last_words_) Warn(words);
  }

  // A recording that could not be saved is a failure, also of a program that had none.
  Ending ending() const {
    return ending_ == Ending{} && !saved_all_ ? Ending{.exit_status = kExitFailure} : ending_;
  }

 private:
  void ReadCounters(Supervisor& supervisor) {
    Warn("Running the program again, to read the GPU's counters.");
    const sampling::LauncherRequest request{
        .parts_folder = files_.counters_folder(), .options = plan_.options, .reads_counters = true};
    if (auto problem = RunForCounters(supervisor, program_, request, ending_)) {
      problems_.insert(*std::move(problem));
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
    problems_.insert(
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

  void SaveAll() {
    RunFiles::Outputs outputs = files_.Sort();
    problems_.insert(files_.problems().begin(), files_.problems().end());
    if (files_.LostWrites()) {
      problems_.insert({"part_unwritten",
                        "A process could not write all that it collected. Make room on the disk, "
                        "or give -o a file on another, and run again."});
    }
    if (outputs.empty()) {
      if (problems_.empty()) problems_.insert(NoWork({}));
      if (files_.HasOlderOutput()) {
        last_words_.push_back(files_.own_output().string() + " is left as it was.");
      } else if (plan_.output_was_named) {
        outputs[files_.own_output()];
      }
    }
    const Progress progress;
    std::vector<std::string> saved;
    bool saw_problem = false;
    for (const auto& [path, parts] : outputs) {
      progress.Show("saving recording", saved.size() + 1, outputs.size());
      recording::Recording one = files_.Join(parts);
      if (ledger_ != nullptr) ledger_->AddMissingLaunches(one);
      one.problems.insert(problems_.begin(), problems_.end());
      saw_problem |= !one.problems.empty();
      if (HasWork(one)) {
        saw_work_ = true;
      } else if (one.problems.empty() && outputs.size() == 1) {
        one.problems.insert(NoWork(one));
      }
      api::Finish(one,
                  {.sources = plan_.embed_sources ? api::Sources::kEmbed : api::Sources::kWithhold,
                   .started = started_});
      if (const auto target = files_.Save(one, path); target.ok()) {
        saved.push_back(*target);
      } else {
        saved_all_ = false;
        last_words_.emplace_back(target.status().message());
      }
      recording::Merge(all_, std::move(one));
    }
    if (!saw_work_ && outputs.size() > 1 && !saw_problem) problems_.insert(NoWork(all_));
    if (!saved.empty()) last_words_.push_back(SavedWords(saved));
    const bool keeps_parts = !saved_all_ || files_.has_unread_data();
    saved_all_ &= !files_.LostWrites();
    if (!keeps_parts) {
      files_.Remove();
    } else {
      files_.RestoreOlder();
      last_words_.push_back(absl::StrCat("What was collected is kept in ",
                                         files_.parts_folder().string(),
                                         "; `warpline report` and `merge` read the files there."));
    }
  }

  static bool HasWork(const recording::Recording& recording) {
    for (const auto& [id, process] : recording.processes) {
      for (const auto& [ordinal, gpu] : process.gpus) {
        if (!gpu.launches.empty()) return true;
      }
      for (const recording::Activity& activity : process.activities) {
        if (activity.kind < recording::Activity::Kind::kCall) return true;
      }
    }
    return !recording.samples.empty() ||
           recording.losses.contains(std::string(recording::loss::kUnknownGraph.code));
  }

  recording::Problem NoWork(const recording::Recording& recorded) const {
    for (const auto& [id, process] : recorded.processes) {
      if (process.info.complete) continue;
      return {"no_cuda_work", "The program was cut off before any CUDA work had been recorded."};
    }
    const CollectOptions& options = plan_.options;
    std::vector<std::string> filters;
    if (!options.kernel.empty()) filters.push_back("--kernel '" + options.kernel + "'");
    if (options.skip > 0) filters.push_back(absl::StrCat("--skip ", options.skip));
    if (options.manual_start) filters.emplace_back("--start manual");
    return {"no_cuda_work",
            filters.empty()
                ? "Saw no CUDA work. If the program does use a GPU, `warpline doctor` checks the "
                  "set-up."
                : absl::StrCat("Saw no CUDA work that passes ", absl::StrJoin(filters, " "), ".")};
  }

  std::string SavedWords(const std::vector<std::string>& paths) const {
    if (paths.size() > 1) {
      return absl::StrCat("Saved ", paths.size(), " recordings, ", paths.front(), " to ",
                          paths.back(), ". `warpline report` and `merge` take them together.");
    }
    return absl::StrCat("Saved ", paths.front(),
                        saw_work_ ? ". `warpline annotate` lists its source line by line." : ".");
  }

  void WriteHotspots() {
    std::ostringstream text;
    {
      const Progress progress;
      progress.Show("analysing");
      const Result<Profile> profile =
          api::Analyze(std::make_shared<const recording::Recording>(std::move(all_)), {});
      profile->WriteHotspots(text, {.color = TakesColor(STDERR_FILENO)});
    }
    std::cerr << "\n" + text.str() + "\n";
  }

  const RunPlan& plan_;
  RunFiles files_;
  Program program_;
  const std::unique_ptr<sampling::LaunchLedger> ledger_ = sampling::LaunchLedger::Create();
  const std::time_t started_ = std::time(nullptr);

  Ending ending_;
  std::set<recording::Problem> problems_;  // Those of the run as a whole go into each output.
  recording::Recording all_;               // The outputs, merged.
  bool saw_work_ = false;
  bool saved_all_ = true;
  std::vector<std::string> last_words_;
};

}  // namespace

int RunAndReport(const RunPlan& plan) {
  absl::StatusOr<std::filesystem::path> library = FindInjectionLibrary();
  if (!library.ok()) return ExitStatus(library.status());
  absl::StatusOr<RunFiles> files = RunFiles::Create(plan.output, !plan.embed_sources);
  if (!files.ok()) return ExitStatus(files.status());

  Session session(plan, *std::move(files), *std::move(library));
  if (const absl::Status status = session.Record(); !status.ok()) {
    Fail(std::string(status.message()));
    return absl::IsNotFound(status) ? kExitNoSuchProgram : kExitCannotRun;
  }
  std::signal(SIGPIPE, SIG_IGN);  // Under `2>&1 | head`, the status is still the program's.
  session.Report();
  return EndLike(session.ending());
}

}  // namespace warpline::cli
