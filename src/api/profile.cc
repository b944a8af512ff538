#include "warpline/profile.h"

#include <exception>
#include <ostream>
#include <utility>

#include "advice/advise.h"
#include "api/profile_state.h"
#include "api/source_root.h"
#include "attribution/attribute.h"
#include "attribution/projection/project.h"
#include "attribution/timeline/analyze.h"
#include "recording/file.h"
#include "report/page/html.h"
#include "report/report.h"
#include "report/text.h"

namespace warpline {
namespace {

Status WithCode(const char* code, const absl::Status& status) {
  return status.ok() ? Status{} : Status{code, std::string(status.message())};
}

// Returns what `work` does, or what `failed` makes of an exception, such as a lack of memory.
template <typename Work, typename Failed>
auto WithoutThrowing(Work work, Failed failed) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    return failed(Status{"internal_error", std::string("warpline failed: ") + error.what()});
  }
}

// A failure shows in the stream's state, also if the stream was set to throw.
template <typename Write>
void WriteWithoutThrowing(std::ostream& out, Write write) {
  WithoutThrowing(write, [&](const Status&) {
    WithoutThrowing([&] { out.setstate(std::ios::badbit); }, [](const Status&) {});
  });
}

// For the text views, which have nothing but the reason to show after a failure.
template <typename Write>
void WriteText(std::ostream& out, const Status& status, Write write) {
  WriteWithoutThrowing(out, [&] {
    if (status.ok()) {
      write();
    } else {
      out << report::Wrap("warpline: ", report::Printable(status.message));
    }
  });
}

Results ResultsOfFailure(const Status& failure) {
  return {.warnings = {{failure.code, failure.message}}};
}

Result<Profile> ProfileOf(const std::shared_ptr<const Profile::State>& state) {
  return Result<Profile>(Profile(state), state->status());
}

}  // namespace

Profile::State::State(std::shared_ptr<const recording::Recording> recording,
                      model::Analysis analysis)
    : recording_(std::move(recording)),
      summary_(attribution::Summarize(analysis)),
      analysis_(std::move(analysis)) {}

Profile::State::State(Status failure)
    : status_(std::move(failure)), summary_(ResultsOfFailure(status_)) {}

const Results& Profile::State::Detailed() const {
  std::call_once(detailed_once_, [&] {
    detailed_ = WithoutThrowing(
        [&] { return attribution::AddDetail(summary_, std::move(analysis_)); }, ResultsOfFailure);
  });
  return detailed_;
}

namespace api {

std::shared_ptr<const Profile::State> AnalyzeToState(
    std::shared_ptr<const recording::Recording> recording, const AnalysisOptions& options) {
  const auto failed = [](Status status) {
    return std::make_shared<const Profile::State>(std::move(status));
  };
  return WithoutThrowing(
      [&] {
        absl::StatusOr<model::Analysis> analysis = attribution::Attribute(*recording, options);
        if (!analysis.ok()) return failed(WithCode("bad_option", analysis.status()));
        advice::Advise(*analysis);
        return std::make_shared<const Profile::State>(std::move(recording), *std::move(analysis));
      },
      failed);
}

Result<Profile> Analyze(std::shared_ptr<const recording::Recording> recording,
                        const AnalysisOptions& options) {
  return ProfileOf(AnalyzeToState(std::move(recording), options));
}

Result<Profile> FailedProfile(Status status) {
  return ProfileOf(std::make_shared<const Profile::State>(std::move(status)));
}

}  // namespace api

Profile::Profile(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Result<Profile> Profile::Load(const std::string& path, const AnalysisOptions& options) {
  return LoadAll({path}, options);
}

Result<Profile> Profile::LoadAll(const std::vector<std::string>& paths,
                                 const AnalysisOptions& options) {
  return WithoutThrowing(
      [&] {
        if (paths.empty()) return api::FailedProfile({"bad_option", "No recording was named."});
        absl::StatusOr<recording::Recording> loaded = recording::LoadAll(paths);
        if (!loaded.ok()) return api::FailedProfile(WithCode("load_failed", loaded.status()));
        return api::Analyze(std::make_shared<recording::Recording>(*std::move(loaded)), options);
      },
      api::FailedProfile);
}

Result<Profile> Profile::Reanalyze(const AnalysisOptions& options) const {
  if (!state_->recording()) return Result<Profile>(*this, state_->status());
  return api::Analyze(state_->recording(), options);
}

const Results& Profile::results() const { return state_->Detailed(); }
const std::vector<Kernel>& Profile::kernels() const { return results().kernels; }
const std::vector<Warning>& Profile::warnings() const { return state_->summary().warnings; }

Result<Timeline> Profile::AnalyzeTimeline() const {
  const auto failed = [](Status status) { return Result<Timeline>({}, std::move(status)); };
  if (!state_->recording()) return failed(state_->status());
  return WithoutThrowing(
      [&] {
        absl::StatusOr<Timeline> timeline =
            attribution::AnalyzeTimeline(*state_->recording(), state_->summary());
        return timeline.ok() ? Result<Timeline>(*std::move(timeline))
                             : failed(WithCode("no_timeline", timeline.status()));
      },
      failed);
}

void Profile::WriteHotspots(std::ostream& out, const ReportOptions& options) const {
  WriteText(out, state_->status(), [&] { report::WriteHotspots(out, state_->summary(), options); });
}

void Profile::WriteListing(std::ostream& out, const ReportOptions& options) const {
  WriteText(out, state_->status(), [&] { report::WriteListing(out, state_->summary(), options); });
}

void Profile::WriteJson(std::ostream& out, const ReportOptions& options) const {
  WriteWithoutThrowing(out, [&] { report::WriteJson(out, results(), options); });
}

void Profile::WriteMarkdown(std::ostream& out, const ReportOptions& options) const {
  const Results& summary = state_->summary();
  WriteWithoutThrowing(
      out, [&] { report::WriteMarkdown(out, summary, api::WithSourceRoot(options, summary)); });
}

void Profile::WriteSarif(std::ostream& out, const ReportOptions& options) const {
  const Results& summary = state_->summary();
  WriteWithoutThrowing(
      out, [&] { report::WriteSarif(out, summary, api::WithSourceRoot(options, summary)); });
}

void Profile::WritePage(std::ostream& out, const ReportOptions& options) const {
  WriteWithoutThrowing(out, [&] {
    const Result<Timeline> timeline = AnalyzeTimeline();
    report::WriteHtml(out, results(), options, timeline ? &*timeline : nullptr, nullptr);
  });
}

Status Profile::Save(const std::string& path) const {
  if (!state_->recording()) return state_->status();
  return WithoutThrowing(
      [&] { return WithCode("save_failed", recording::Save(*state_->recording(), path)); },
      [](Status status) { return status; });
}

}  // namespace warpline
