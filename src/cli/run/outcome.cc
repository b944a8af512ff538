#include "cli/run/outcome.h"

#include <unistd.h>

#include <iostream>
#include <memory>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "api/profile_state.h"
#include "attribution/warnings.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "recording/loss.h"
#include "recording/merge.h"

namespace warpline::cli {
namespace {

bool HasWork(const recording::Recording& recording) {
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

}  // namespace

void Outcome::Save(const api::FinishOptions& finish, const sampling::LaunchLedger* ledger) {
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
    if (ledger != nullptr) ledger->AddMissingLaunches(one);
    one.problems.insert(problems_.begin(), problems_.end());
    saw_problem |= !one.problems.empty();
    if (HasWork(one)) {
      saw_work_ = true;
    } else if (one.problems.empty() && outputs.size() == 1) {
      one.problems.insert(NoWork(one));
    }
    api::Finish(one, finish);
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

void Outcome::Report() {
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

recording::Problem Outcome::NoWork(const recording::Recording& recorded) const {
  for (const auto& [id, process] : recorded.processes) {
    if (process.info.complete) continue;
    return {"no_cuda_work", "The program was cut off before any CUDA work had been recorded."};
  }
  const CollectOptions& options = plan_.options;
  std::vector<std::string> filters;
  if (!options.kernel.empty()) filters.push_back("--kernel '" + options.kernel + "'");
  if (options.skip > 0) filters.push_back(absl::StrCat("--skip ", options.skip));
  if (options.manual_start) filters.emplace_back("--start manual");
  return {"no_cuda_work", filters.empty() ? "Saw no CUDA work. " + if_no_work_
                                          : absl::StrCat("Saw no CUDA work that passes ",
                                                         absl::StrJoin(filters, " "), ".")};
}

std::string Outcome::SavedWords(const std::vector<std::string>& paths) const {
  if (paths.size() > 1) {
    return absl::StrCat("Saved ", paths.size(), " recordings, ", paths.front(), " to ",
                        paths.back(), ". `warpline report` and `merge` take them together.");
  }
  return absl::StrCat("Saved ", paths.front(),
                      saw_work_ ? ". `warpline annotate` lists its source line by line." : ".");
}

void Outcome::WriteHotspots() {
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

}  // namespace warpline::cli
