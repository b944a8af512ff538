#include "cli/run/run_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "api/finish.h"
#include "recording/file.h"
#include "recording/merge.h"
#include "sampling/collector.h"
#include "sampling/this_process.h"

namespace warpline::cli {
namespace {

// Parts by rank, and then in the order in which their processes began.
std::map<std::optional<uint32_t>, std::vector<std::filesystem::path>> ByRank(
    const PartInfos& parts) {
  std::multimap<uint64_t, const PartInfos::value_type*> by_start;
  for (const auto& part : parts) by_start.emplace(part.second.start_ns, &part);
  std::map<std::optional<uint32_t>, std::vector<std::filesystem::path>> by_rank;
  for (const auto& [start, part] : by_start) by_rank[part->second.rank].push_back(part->first);
  return by_rank;
}

}  // namespace

absl::StatusOr<RunFiles> RunFiles::Create(const OutputPattern& pattern, bool withholds_sources) {
  RunFiles files(pattern, withholds_sources);
  const std::filesystem::path output = files.own_output();
  const auto failed = [&](const std::string& why) {
    return absl::UnavailableError(absl::StrCat("cannot write ", output.string(), ": ", why));
  };
  if (absl::Status status = recording::CheckOutput(output); !status.ok()) return status;
  files.own_output_at_start_ = StampOf(output);
  std::error_code error;
  files.folder_ = std::filesystem::weakly_canonical(std::filesystem::absolute(output), error);
  files.folder_ += absl::StrCat(".parts-", absl::Hex(std::random_device()(), absl::kZeroPad8));
  if (!error) std::filesystem::create_directory(files.folder_, error);
  if (error) return failed(error.message());
  if (!std::ofstream(files.folder_ / sampling::kAllWrittenFile)) {
    const std::string why = std::generic_category().message(errno);
    files.Remove();
    return failed(why);
  }
  return files;
}

std::vector<std::filesystem::path> RunFiles::ReadNewParts(const std::filesystem::path& folder,
                                                          PartInfos& known, bool last_chance) {
  std::vector<std::filesystem::path> added;
  for (const std::filesystem::path& part : recording::ListRecordings(folder)) {
    if (known.contains(part)) continue;
    const auto processes = recording::LoadProcesses(part);
    if (processes.ok() && !processes->empty()) {
      known.emplace(part, processes->begin()->second);
      added.push_back(part);
    } else if (last_chance) {
      problems_.insert(Unreadable(
          processes.ok() ? absl::DataLossError("A process used CUDA, but could save nothing.")
                         : processes.status()));
    }
  }
  return added;
}

recording::Problem RunFiles::Unreadable(const absl::Status& why) {
  has_unread_data_ |= !absl::IsDataLoss(why) && !absl::IsInvalidArgument(why);
  return {recording::kUnreadablePart, std::string(why.message())};
}

void RunFiles::Watch() {
  const std::string folder = folder_.filename();
  if (!pattern_.varies()) {
    if (!placeholders_.empty()) return;
    if (HasOlderOutput() && ReadNewParts(folder_, parts_).empty()) return;
    Place(own_output(), {folder, folder + "/counts", folder + "/counters"});
    return;
  }
  std::map<std::filesystem::path, std::vector<std::string>> changed;
  for (const auto& part : ReadNewParts(folder_, parts_)) changed[pattern_.For(parts_[part])];
  if (changed.empty()) return;
  for (const auto& [part, process] : parts_) {
    const auto output = changed.find(pattern_.For(process));
    if (output != changed.end()) output->second.push_back(folder / part.filename());
  }
  for (const auto& [path, parts] : changed) Place(path, parts);
}

void RunFiles::Place(const std::filesystem::path& path, const std::vector<std::string>& parts) {
  if (TakenByAnother(path)) return;
  if (!placeholders_.contains(path) && !older_.contains(path) && recording::IsRecording(path)) {
    const std::filesystem::path link = folder_ / absl::StrCat("older-", older_.size());
    std::error_code error;
    std::filesystem::create_hard_link(std::filesystem::canonical(path, error), link, error);
    // Where the file system has no hard links, the older recording is given up.
    if (error == std::errc::no_space_on_device || error.value() == EDQUOT) return;
    if (!error) older_[path] = link;
  }
  recording::Recording placeholder;
  if (withholds_sources_) api::WithholdSources(placeholder);
  placeholder.problems.insert(
      {recording::kRunUnfinished,
       absl::StrCat(
           "`warpline run` had not finished this recording, so it is partial. Until `warpline "
           "merge FILE -o OUT --embed-sources` has made one file of it, its data is in the folder ",
           folder_.filename().string(), " beside it.")});
  // On a failure the next call tries again, and the final Save says what is wrong.
  if (recording::Save(placeholder, path, parts).ok()) placeholders_[path] = StampOf(path);
}

std::vector<uint32_t> RunFiles::Writers() {
  ReadNewParts(folder_, parts_);
  const std::string host = sampling::DescribeThisProcess().host;
  std::vector<uint32_t> pids;
  for (const auto& [part, process] : parts_) {
    // A process that has ended but not been waited for has a pid still, but no program.
    std::error_code error;
    if (process.host != host ||
        !std::filesystem::exists(absl::StrCat("/proc/", process.pid, "/exe"), error)) {
      continue;
    }
    const auto now = recording::LoadProcesses(part);
    if (!now.ok() || now->empty() || !now->begin()->second.complete) pids.push_back(process.pid);
  }
  return pids;
}

RunFiles::Outputs RunFiles::Sort() {
  ReadNewParts(folder_, parts_, /*last_chance=*/true);
  Outputs outputs;
  for (const auto& [part, process] : parts_) outputs[pattern_.For(process)].push_back(part);

  // A process of a further run has another pid, and joins the one whose place it took.
  auto first_run = ByRank(parts_);
  for (const std::filesystem::path& folder : {counts_folder(), counters_folder()}) {
    PartInfos further;
    ReadNewParts(folder, further, /*last_chance=*/true);
    for (const auto& [rank, parts] : ByRank(further)) {
      const std::vector<std::filesystem::path>& firsts = first_run[rank];
      for (size_t i = 0; i < parts.size(); ++i) {
        const recording::ProcessInfo& owner =
            i < firsts.size() ? parts_[firsts[i]] : further[parts[i]];
        outputs[pattern_.For(owner)].push_back(parts[i]);
      }
    }
  }
  return outputs;
}

recording::Recording RunFiles::Join(const std::vector<std::filesystem::path>& parts) {
  recording::Recording joined;
  for (const std::filesystem::path& path : parts) {
    if (auto part = recording::Load(path); part.ok()) {
      recording::Merge(joined, *std::move(part));
    } else {
      joined.problems.insert(Unreadable(part.status()));
    }
  }
  return joined;
}

absl::StatusOr<std::filesystem::path> RunFiles::Save(const recording::Recording& recording,
                                                     const std::filesystem::path& path) {
  const recording::ProcessInfo self = sampling::DescribeThisProcess();
  const bool has_older =
      placeholders_.contains(path) ? older_.contains(path) : recording::IsRecording(path);
  const bool keeps_older = has_older && LostWrites();
  const bool beside = keeps_older || TakenByAnother(path) || !recording::CheckOutput(path).ok();
  const std::filesystem::path target =
      beside ? WithTag(path, absl::StrCat(self.host, ".", self.pid)) : path;
  if (absl::Status status = recording::Save(recording, target); !status.ok()) return status;
  if (!keeps_older) placeholders_.erase(path);
  return target;
}

bool RunFiles::LostWrites() const {
  std::error_code error;
  return !std::filesystem::exists(folder_ / sampling::kAllWrittenFile, error);
}

bool RunFiles::HasOlderOutput() const {
  std::error_code error;
  return !placeholders_.contains(own_output()) && std::filesystem::exists(own_output(), error);
}

void RunFiles::RestoreOlder() {
  for (const auto& [path, link] : std::exchange(older_, {})) {
    std::error_code error;
    if (placeholders_.contains(path) && !TakenByAnother(path)) {
      std::filesystem::rename(link, std::filesystem::weakly_canonical(path, error), error);
      placeholders_.erase(path);
    }
    if (!error) std::filesystem::remove(link, error);
  }
}

void RunFiles::Remove() {
  RestoreOlder();
  std::error_code error;
  for (const auto& [path, stamp] : placeholders_) {
    if (!TakenByAnother(path)) std::filesystem::remove(path, error);
  }
  std::filesystem::remove_all(folder_, error);
}

RunFiles::Stamp RunFiles::StampOf(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  return {static_cast<int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

bool RunFiles::TakenByAnother(const std::filesystem::path& path) const {
  const auto placed = placeholders_.find(path);
  const Stamp now = StampOf(path);
  if (now == Stamp{}) return false;
  if (placed != placeholders_.end()) return now != placed->second;
  // The program itself may have begun to write a file of this name.
  return path == own_output() && now != own_output_at_start_ && !recording::IsRecording(path);
}

}  // namespace warpline::cli
