#include <exception>
#include <memory>
#include <utility>

#include "api/finish.h"
#include "api/joined_run.h"
#include "api/own_collection.h"
#include "api/profile_state.h"
#include "cuda/problem.h"
#include "recording/merge.h"
#include "sampling/collector.h"
#include "warpline/warpline.h"

namespace warpline {
namespace {

Status ToApiStatus(const absl::Status& error) {
  recording::Problem problem = cuda::ToProblem(error);
  return {std::move(problem.code), std::move(problem.message)};
}

Status StatusOfException(const std::exception& error) { return {"failed", error.what()}; }

Status AlreadyStopped() { return {"already_stopped", "This profiler has been stopped already."}; }

}  // namespace

struct Profiler::State {
  absl::Status Start() {
    auto joined = api::JoinedRun::Join(options.manual_start);
    if (!joined.ok()) return joined.status();
    run = *std::move(joined);
    if (run != nullptr) return absl::OkStatus();
    return own.Start({.options = options, .captures_sources = options.embed_sources});
  }

  Status SetPaused(bool paused) try {
    if (!status) return status;
    const absl::Status result = run != nullptr ? run->SetPaused(paused) : own.SetPaused(paused);
    return result.ok() ? Status{} : ToApiStatus(result);
  } catch (const std::exception& error) {
    return StatusOfException(error);
  }

  absl::StatusOr<recording::Recording> Stop() { return run != nullptr ? run->Leave() : own.Stop(); }

  Result<Profile> Analyze(absl::StatusOr<recording::Recording> facts) {
    if (!facts.ok()) return api::FailedProfile(ToApiStatus(facts.status()));
    finish.sources = options.embed_sources ? api::Sources::kEmbed : api::Sources::kWithhold;
    api::Finish(*facts, finish);
    return api::Analyze(std::make_shared<const recording::Recording>(*std::move(facts)),
                        options.analysis);
  }

  Options options;
  Status status;  // If not ok, nothing is running.
  api::FinishOptions finish;
  std::unique_ptr<api::JoinedRun> run;
  api::OwnCollection own;
};

Profiler::Profiler(std::unique_ptr<State> state) : state_(std::move(state)) {}
Profiler::Profiler(Profiler&& other) noexcept = default;
Profiler& Profiler::operator=(Profiler&& other) noexcept = default;
Profiler::~Profiler() = default;

Result<Profiler> Profiler::Start(const Options& options) {
  auto state = std::make_unique<State>();
  try {
    state->options = options;
    if (const absl::Status status = state->Start(); !status.ok())
      state->status = ToApiStatus(status);
  } catch (const std::exception& error) {
    state->status = StatusOfException(error);
  }
  Status status = state->status;
  return Result<Profiler>(Profiler(std::move(state)), std::move(status));
}

void Profiler::AddSource(SourceText source) {
  if (state_ != nullptr) state_->finish.texts.push_back(std::move(source));
}

Status Profiler::Pause() { return state_ ? state_->SetPaused(true) : AlreadyStopped(); }
Status Profiler::Resume() { return state_ ? state_->SetPaused(false) : AlreadyStopped(); }

Result<Profile> Profiler::Stop() try {
  const std::unique_ptr<State> state = std::move(state_);
  if (state == nullptr) return api::FailedProfile(AlreadyStopped());
  return state->status ? state->Analyze(state->Stop()) : api::FailedProfile(state->status);
} catch (const std::exception& error) {
  return api::FailedProfile(StatusOfException(error));
}

Result<Profile> Profiler::RunTwice(const std::function<void()>& work, const Options& options) {
  Options tracing = options;
  tracing.collect = Collect::kTimeline;
  Result<Profiler> first = Start(tracing);
  work();
  State& state = *first->state_;
  if (!first) {
    work();
    return api::FailedProfile(first.status());
  }
  absl::StatusOr<recording::Recording> facts = state.Stop();

  // Under `warpline run`, the command has decided what is counted.
  const bool counts = facts.ok() && state.run == nullptr;
  api::OwnCollection second;
  absl::Status started;
  if (counts) {
    sampling::Collector::Config config{.options = options, .counts_only = true};
    config.counted_shapes = sampling::LeadingDirectShapes(*facts);
    for (const auto& [id, cubin] : facts->cubins) config.loaded_cubins.push_back(cubin);
    started = second.Start(std::move(config));
  }
  work();
  if (counts) {
    absl::StatusOr<recording::Recording> counted = started.ok() ? second.Stop() : started;
    if (counted.ok()) {
      recording::Merge(*facts, *std::move(counted));
    } else {
      facts->problems.insert(cuda::ToProblem(counted.status()));
    }
  }
  return state.Analyze(std::move(facts));
}

}  // namespace warpline
