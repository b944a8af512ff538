#include "cli/serve/scrape.h"

#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <sstream>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "api/finish.h"
#include "api/profile_state.h"
#include "cli/attach/record_job.h"
#include "cli/command.h"
#include "recording/merge.h"
#include "report/export/pprof.h"

namespace warpline::cli {
namespace {

using Seconds = std::chrono::duration<double>;

// Returns false if it was cancelled first.
bool SleepUntil(Deadline end, const std::atomic<bool>& cancelled) {
  while (!cancelled && Clock::now() < end)
    std::this_thread::sleep_until(std::min(end, After(std::chrono::milliseconds(20))));
  return !cancelled;
}

// A fixed place would always meet the same phase of a program that works in cycles.
Duration RandomDelay(Duration interval, Duration window) {
  constexpr auto kTimeToFinish = std::chrono::seconds(3);  // To attach, detach and analyse.
  const Duration room = std::max<Duration>(interval - window - kTimeToFinish, {});
  std::random_device random;
  return Duration(std::uniform_int_distribution<Duration::rep>(0, room.count())(random));
}

recording::Recording OnlyOnGpu(recording::Recording facts, uint32_t gpu) {
  std::erase_if(facts.samples, [&](const auto& entry) { return entry.first.gpu != gpu; });
  for (auto& [id, process] : facts.processes)
    std::erase_if(process.gpus, [&](const auto& entry) { return entry.first != gpu; });
  return facts;
}

// Analyses each GPU of each process by itself, so that its samples can be labelled.
class LabelledProfile {
 public:
  explicit LabelledProfile(Duration interval) : interval_(interval) {
    profile_.start_ns = Nanoseconds(std::chrono::system_clock::now().time_since_epoch());
    profile_.duration_ns = Nanoseconds(interval);
  }

  void AddProcess(recording::Recording facts, Duration recorded) {
    api::Finish(facts, {.sources = api::Sources::kWithhold});
    profile_.comments.push_back(absl::StrCat("Scaled to ", Seconds(interval_).count(),
                                             " s from a recording of ", Seconds(recorded).count(),
                                             " s."));
    for (const auto& [id, process] : facts.processes) {
      for (const auto& [gpu, unused] : process.gpus) {
        analyses_.push_back(
            api::AnalyzeToState(std::make_shared<const recording::Recording>(OnlyOnGpu(facts, gpu)),
                                {.for_sharing = true}));
        profile_.parts.push_back({.results = &analyses_.back()->Detailed(),
                                  .labels = {{"gpu", absl::StrCat(gpu)},
                                             {"rank", absl::StrCat(process.info.rank.value_or(0))}},
                                  .scale = Seconds(interval_) / Seconds(recorded)});
      }
    }
  }

  void AddWarning(const std::string& message) {
    profile_.comments.push_back("warning: " + message);
  }

  std::string Bytes() const {
    std::ostringstream out;
    report::WritePprof(out, profile_);
    return std::move(out).str();
  }

 private:
  const Duration interval_;
  std::vector<std::shared_ptr<const Profile::State>> analyses_;
  report::PprofProfile profile_;
};

}  // namespace

absl::StatusOr<std::string> Scrape(const Job& job, Duration interval, const ScrapeOptions& options,
                                   const std::atomic<bool>& cancelled) {
  absl::Status was_cancelled = absl::CancelledError("The profile was cancelled.");
  LabelledProfile profile(interval);
  const Deadline end = After(interval);
  const auto window = std::chrono::round<Duration>(interval * options.fraction);
  if (!SleepUntil(After(RandomDelay(interval, window)), cancelled)) return was_cancelled;
  absl::StatusOr<std::vector<JobMember>> members = job.Connect();
  if (!members.ok()) return members.status();
  std::map<pid_t, recording::Recording> facts;
  const std::vector<MemberResult> results = RecordJob(
      *std::move(members),
      {.collection = {.options = options.collect, .captures_sources = false, .for_scraper = true},
       .duration = window,
       .most_attachments = options.most_recordings},
      [&](pid_t pid, recording::Recording more) { recording::Merge(facts[pid], std::move(more)); },
      [&](std::optional<Duration> /*recorded*/) { return !cancelled; });

  std::vector<std::string> problems;
  bool has_any = false;
  for (const MemberResult& result : results) {
    for (const recording::Problem& problem : result.problems) {
      if (problem.code == sampling::kAttachedTooOften)
        return absl::ResourceExhaustedError(problem.message);
      problems.push_back(problem.message);
    }
    // A profile of nothing would look like an idle GPU.
    const std::set<recording::Problem>& own = facts[result.pid].problems;
    if (std::ranges::count(own, recording::kCuptiDetached, &recording::Problem::code) > 0) {
      for (const recording::Problem& problem : own)
        problems.push_back(absl::StrCat("Process ", result.pid, ": ", problem.message));
      continue;
    }
    // Without a summary, it is not known how long its facts cover.
    if (!result.summary || result.summary->recorded <= Duration{} || cancelled) continue;
    profile.AddProcess(std::move(facts[result.pid]), result.summary->recorded);
    has_any = true;
  }
  if (cancelled) return was_cancelled;
  if (!has_any) return absl::UnavailableError(absl::StrJoin(problems, "\n"));
  for (const std::string& problem : problems) {
    Warn(problem);
    profile.AddWarning(problem);
  }
  std::string bytes = profile.Bytes();
  // A client that asks again at once must not get more than its fraction of the program's time.
  if (!SleepUntil(end, cancelled)) return was_cancelled;
  return bytes;
}

}  // namespace warpline::cli
