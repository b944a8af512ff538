// Makes Profiles, for the API's classes and the command.

#ifndef WARPLINE_API_PROFILE_STATE_H_
#define WARPLINE_API_PROFILE_STATE_H_

#include <memory>
#include <mutex>

#include "attribution/model/analysis.h"
#include "recording/recording.h"
#include "warpline/profile.h"

namespace warpline {

// What all copies of a Profile share. Any thread may call its const methods.
//
// The public instructions and call sites take most of the memory of a large profile, and the usual
// reports show neither. So they are made from the model only when someone first asks for them.
struct Profile::State {
 public:
  State(std::shared_ptr<const recording::Recording> recording, model::Analysis analysis);
  // The state of an inert Profile, whose one warning is `failure`.
  explicit State(Status failure);

  const Status& status() const { return status_; }
  // Null after a failure.
  const std::shared_ptr<const recording::Recording>& recording() const { return recording_; }
  // The results, except that each kernel's `instructions` and `call_sites` are empty.
  const Results& summary() const { return summary_; }
  // All of the results. If memory runs out, they have no kernels and a warning says why.
  const Results& Detailed() const;

 private:
  const Status status_;
  const std::shared_ptr<const recording::Recording> recording_;
  const Results summary_;
  mutable std::once_flag detailed_once_;
  // The first call of Detailed consumes `analysis_` and sets `detailed_`.
  mutable model::Analysis analysis_;
  mutable Results detailed_;
};

namespace api {

// Runs attribution and then advice. Never returns null: a failure gives an inert state.
std::shared_ptr<const Profile::State> AnalyzeToState(
    std::shared_ptr<const recording::Recording> recording, const AnalysisOptions& options);

// The same, as a Profile.
Result<Profile> Analyze(std::shared_ptr<const recording::Recording> recording,
                        const AnalysisOptions& options);

// An inert Profile, whose one warning is `status`.
Result<Profile> FailedProfile(Status status);

}  // namespace api
}  // namespace warpline

#endif  // WARPLINE_API_PROFILE_STATE_H_
