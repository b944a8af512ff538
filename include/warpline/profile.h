#ifndef WARPLINE_PROFILE_H_
#define WARPLINE_PROFILE_H_

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "warpline/options.h"
#include "warpline/result.h"
#include "warpline/results.h"
#include "warpline/timeline.h"

namespace warpline {

// A finished recording and its analysis. It needs no GPU, never changes, and is cheap to copy.
class WARPLINE_EXPORT Profile {
 public:
  struct State;
  explicit Profile(std::shared_ptr<const State> state);

  // Opens one .wlp file, or several as one.
  static Result<Profile> Load(const std::string& path, const AnalysisOptions& options = {});
  static Result<Profile> LoadAll(const std::vector<std::string>& paths,
                                 const AnalysisOptions& options = {});

  // The same recording, analysed in another way.
  Result<Profile> Reanalyze(const AnalysisOptions& options) const;

  // References live as long as any copy of this Profile.
  const Results& results() const;
  const std::vector<Kernel>& kernels() const;
  const std::vector<Warning>& warnings() const;

  // Where the wall time went, worked out anew at each call. It fails with "no_timeline" unless the
  // recording is from Collect::kTimeline or RunTwice.
  Result<Timeline> AnalyzeTimeline() const;

  // If profiling failed, these write why.
  void WriteHotspots(std::ostream& out, const ReportOptions& options = {}) const;
  void WriteListing(std::ostream& out, const ReportOptions& options = {}) const;
  void WriteJson(std::ostream& out, const ReportOptions& options = {}) const;
  // The hotspots for a pull request or a coding assistant, always in under 8,000 bytes.
  void WriteMarkdown(std::ostream& out, const ReportOptions& options = {}) const;
  // The findings as SARIF 2.1.0, for editors and code review.
  void WriteSarif(std::ostream& out, const ReportOptions& options = {}) const;
  // One HTML file that works offline, with the timeline if the recording has one.
  void WritePage(std::ostream& out, const ReportOptions& options = {}) const;

  // After a failure, what was at `path` is still there.
  Status Save(const std::string& path) const;

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace warpline

#endif  // WARPLINE_PROFILE_H_
