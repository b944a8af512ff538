#ifndef WARPLINE_CLI_RUN_OUTCOME_H_
#define WARPLINE_CLI_RUN_OUTCOME_H_

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "api/finish.h"
#include "cli/run/collect_flags.h"
#include "cli/run/run_files.h"
#include "recording/recording.h"
#include "sampling/launch_ledger.h"

namespace warpline::cli {

// The end of `run` and of `attach`: makes recordings of the parts, and tells the user about them.
class Outcome {
 public:
  // `if_no_work` is the sentence that follows "Saw no CUDA work."
  Outcome(const CollectPlan& plan, RunFiles& files, std::string if_no_work)
      : plan_(plan), files_(files), if_no_work_(std::move(if_no_work)) {}

  // A problem of the collection as a whole goes into each recording.
  void AddProblem(recording::Problem problem) { problems_.insert(std::move(problem)); }
  void AddLastWords(std::string words) { last_words_.push_back(std::move(words)); }

  // `ledger` may be null.
  void Save(const api::FinishOptions& finish, const sampling::LaunchLedger* ledger);
  bool saved_all() const { return saved_all_; }

  // Writes the hotspots or the warnings to standard error, and then the last words.
  void Report();

 private:
  recording::Problem NoWork(const recording::Recording& recorded) const;
  std::string SavedWords(const std::vector<std::string>& paths) const;
  void WriteHotspots();

  const CollectPlan& plan_;
  RunFiles& files_;
  const std::string if_no_work_;
  std::set<recording::Problem> problems_;
  recording::Recording all_;  // The outputs, merged.
  bool saw_work_ = false;
  bool saved_all_ = true;
  std::vector<std::string> last_words_;
};

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_RUN_OUTCOME_H_
