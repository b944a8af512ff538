#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cli/attach/job.h"
#include "cli/attach/record_job.h"
#include "cli/commands.h"
#include "cli/process/child.h"
#include "cli/progress.h"
#include "cli/run/collect_flags.h"
#include "cli/run/outcome.h"
#include "cli/run/run_files.h"
#include "recording/file.h"
#include "report/numbers.h"

namespace warpline::cli {
namespace {

struct AttachArgs {
  uint64_t pid = 0;
  std::optional<double> seconds = 10;
  CollectArgs collect;
};

// Writes the facts that arrive as parts, just as the processes of `warpline run` write theirs.
class PartWriters {
 public:
  explicit PartWriters(std::filesystem::path folder) : folder_(std::move(folder)) {}

  absl::Status Append(pid_t pid, const recording::Recording& facts) {
    std::unique_ptr<recording::Writer>& writer = writers_[pid];
    if (writer == nullptr) {
      std::error_code error;
      std::filesystem::create_directory(folder_, error);
      auto created = recording::Writer::Create(folder_ / absl::StrCat(pid, ".wlp"));
      if (!created.ok()) return created.status();
      writer = *std::move(created);
    }
    return writer->Append(facts);
  }

 private:
  const std::filesystem::path folder_;
  std::map<pid_t, std::unique_ptr<recording::Writer>> writers_;
};

// One `warpline attach`, from its request to its saved recording.
class AttachSession {
 public:
  AttachSession(const Job& job, const CollectPlan& plan, RunFiles files, Duration duration)
      : job_(job), plan_(plan), files_(std::move(files)), duration_(duration) {}

  int Run() {
    if (!RecordAndSave()) return kExitFailure;
    outcome_.Report();
    return outcome_.saved_all() ? kExitSuccess : kExitFailure;
  }

 private:
  bool RecordAndSave() {
    Supervisor signals;  // Ctrl-C ends the recording early, and does not cut saving short.
    absl::StatusOr<std::vector<JobMember>> members = job_.Connect();
    if (!members.ok()) return Abandon({{"", std::string(members.status().message())}});
    // What another user's process names as its source is not simply read with root's rights.
    const bool all_ours = std::ranges::all_of(
        *members, [](const JobMember& member) { return member.user == geteuid(); });
    if (!Record(*std::move(members), /*reads_counters=*/false, signals)) return Abandon(problems_);
    if (plan_.counters && !signals.Interrupted()) {
      if (auto again = job_.Connect(); again.ok()) Record(*std::move(again), true, signals);
    }
    for (const recording::Problem& problem : problems_) outcome_.AddProblem(problem);
    if (plan_.hotspots && longest_pause_) {
      outcome_.AddLastWords(
          absl::StrCat("The program runs on. Beyond its queued work, its longest pause was ",
                       report::Duration(static_cast<double>(Nanoseconds(*longest_pause_))), "."));
    }
    const api::Sources embed = all_ours ? api::Sources::kEmbed : api::Sources::kEmbedForStranger;
    outcome_.Save({.sources = plan_.embed_sources ? embed : api::Sources::kWithhold,
                   .started = job_.started()},
                  nullptr);
    return true;
  }

  bool Abandon(const std::vector<recording::Problem>& problems) {
    files_.Remove();
    for (const recording::Problem& problem : problems) Warn(problem.message);
    return false;
  }

  // Returns whether any process began to record.
  bool Record(std::vector<JobMember> members, bool reads_counters, Supervisor& signals) {
    PartWriters writers(reads_counters ? files_.counters_folder() : files_.parts_folder());
    absl::Status written;
    const Progress progress;
    const std::vector<MemberResult> results = RecordJob(
        std::move(members),
        {.collection = {.options = plan_.options,
                        .reads_counters = reads_counters,
                        .captures_sources = plan_.embed_sources},
         .duration = duration_},
        [&](pid_t pid, const recording::Recording& facts) {
          if (written.ok()) written = writers.Append(pid, facts);
          files_.Watch();
        },
        [&](std::optional<Duration> recorded) {
          const bool goes_on = written.ok() && !signals.Interrupted();
          progress.Show(!recorded                         ? "waiting for a safe moment to attach"
                        : goes_on && recorded < duration_ ? TimeSoFar(*recorded, reads_counters)
                                                          : "detaching");
          return goes_on;
        });
    if (!written.ok()) {
      std::error_code ignored;
      std::filesystem::remove(files_.parts_folder() / sampling::kAllWrittenFile, ignored);
    }
    for (const MemberResult& result : results) {
      problems_.insert(problems_.end(), result.problems.begin(), result.problems.end());
      if (result.summary)
        longest_pause_ = std::max(longest_pause_, {result.summary->longest_pause});
    }
    return std::ranges::any_of(results, &MemberResult::begun);
  }

  std::string TimeSoFar(Duration recorded, bool reads_counters) const {
    return absl::StrCat(reads_counters ? "reading counters, " : "recording, ",
                        recorded / std::chrono::seconds(1), " of ",
                        std::chrono::duration<double>(duration_).count(), " s (Ctrl-C ends early)");
  }

  const Job& job_;
  const CollectPlan& plan_;
  RunFiles files_;
  const Duration duration_;
  Outcome outcome_{plan_, files_, "The program gave its GPU nothing to do in that time."};
  std::vector<recording::Problem> problems_;
  std::optional<Duration> longest_pause_;
};

int AttachWith(const AttachArgs& args) {
  const std::chrono::duration<double> seconds(args.seconds.value_or(0));
  if (seconds.count() <= 0 || seconds > sampling::kLongestAttachment)
    return FailUsage("--seconds takes more than 0, and at most 86400");
  const absl::StatusOr<CollectPlan> plan = PlanCollection(args.collect);
  if (!plan.ok()) return FailUsage(std::string(plan.status().message()));
  const absl::StatusOr<Job> job = Job::Of(args.pid);
  if (!job.ok()) return ExitStatus(job.status());
  absl::StatusOr<RunFiles> files = RunFiles::Create(plan->output, !plan->embed_sources);
  if (!files.ok()) return ExitStatus(files.status());
  return AttachSession(*job, *plan, *std::move(files), std::chrono::round<Duration>(seconds)).Run();
}

}  // namespace

Command AttachCommand() {
  auto args = std::make_shared<AttachArgs>();
  return {.name = "attach",
          .summary = "Record a running program that was started with `run --start attach`",
          .examples = {"warpline attach 4711 --seconds 10 -o server.wlp",
                       "warpline attach $(pgrep -o -f server.py) --seconds 2 --collect timeline"},
          .flags = WithCollectFlags(
              {{"PID", &args->pid, "The program, or any process of its job", {.required = true}},
               {"--seconds", &args->seconds, "How long to record (10)", {.value = "N"}},
               {"--start",
                &args->collect.start,
                "manual: only between cudaProfilerStart and Stop",
                {.choices = {"auto", "manual"}}}},
              args->collect),
          .run = [args] { return AttachWith(*args); }};
}

}  // namespace warpline::cli
