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

constexpr double kUsualFraction = 0.1;

// A launch costs up to 15 µs while it is recorded, and attaching and detaching cost 0.5 s. With one
// scrape a minute, this keeps their sum under 2%. The rate must be that of an earlier recording: to
// end one after a number of launches would make bursts of them look longer than they are.
double FractionFor(double launches_per_second) {
  constexpr double kMostLaunchesPerSecond = 5'000;
  constexpr double kLeastFraction = 0.02;
  if (launches_per_second <= kMostLaunchesPerSecond) return kUsualFraction;
  return std::max(kLeastFraction, kUsualFraction * kMostLaunchesPerSecond / launches_per_second);
}

double LaunchesIn(const recording::Recording& facts) {
  uint64_t count = 0;
  for (const auto& [id, process] : facts.processes) {
    for (const auto& [ordinal, gpu] : process.gpus) {
      for (const auto& [kernel, shapes] : gpu.launches) {
        for (const auto& [shape, launches] : shapes) count += launches.Total();
      }
    }
  }
  return static_cast<double>(count);
}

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

  void AddComment(std::string text) { profile_.comments.push_back(std::move(text)); }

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

absl::StatusOr<std::string> Scraper::Scrape(Duration interval, const std::atomic<bool>& cancelled) {
  absl::Status was_cancelled = absl::CancelledError("The profile was cancelled.");
  LabelledProfile profile(interval);
  const Deadline end = After(interval);
  const double fraction = options_.fraction.value_or(FractionFor(launches_per_second_));
  if (!options_.fraction && fraction < kUsualFraction)
    profile.AddComment("Less than a tenth was recorded, because the program launches so often.");
  const auto window = std::chrono::round<Duration>(interval * fraction);
  if (!SleepUntil(After(RandomDelay(interval, window)), cancelled)) return was_cancelled;
  absl::StatusOr<std::vector<JobMember>> members = job_.Connect();
  if (!members.ok()) return members.status();
  std::map<pid_t, recording::Recording> facts;
  const std::vector<MemberResult> results = RecordJob(
      *std::move(members),
      {.collection = {.options = options_.collect, .captures_sources = false, .for_scraper = true},
       .duration = window,
       .most_attachments = options_.most_recordings},
      [&](pid_t pid, recording::Recording more) { recording::Merge(facts[pid], std::move(more)); },
      [&](std::optional<Duration> /*recorded*/) { return !cancelled; });

  std::vector<std::string> problems;
  std::optional<double> busiest_rate;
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
    const Duration recorded = result.summary->recorded;
    busiest_rate =
        std::max(busiest_rate, {LaunchesIn(facts[result.pid]) / Seconds(recorded).count()});
    profile.AddProcess(std::move(facts[result.pid]), recorded);
  }
  if (cancelled) return was_cancelled;
  if (!busiest_rate) return absl::UnavailableError(absl::StrJoin(problems, "\n"));
  launches_per_second_ = *busiest_rate;
  for (const std::string& problem : problems) {
    Warn(problem);
    profile.AddComment("warning: " + problem);
  }
  std::string bytes = profile.Bytes();
  // A client that asks again at once must not get more than its fraction of the program's time.
  if (!SleepUntil(end, cancelled)) return was_cancelled;
  return bytes;
}

}  // namespace warpline::cli
