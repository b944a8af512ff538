// Makes Profiles, for the API's classes and the command.

#ifndef WARPLINE_API_PROFILE_STATE_H_
#define WARPLINE_API_PROFILE_STATE_H_

#include <memory>

#include "recording/recording.h"
#include "warpline/profile.h"

namespace warpline {

struct Profile::State {
  std::shared_ptr<const recording::Recording> recording;  // Null after a failure.
  Results results;
  Status status;
};

namespace api {

// Attribution, then advice.
Result<Profile> Analyze(std::shared_ptr<const recording::Recording> recording,
                        const AnalysisOptions& options);

// An inert Profile, whose one warning is `status`.
Result<Profile> FailedProfile(Status status);

}  // namespace api
}  // namespace warpline

#endif  // WARPLINE_API_PROFILE_STATE_H_
