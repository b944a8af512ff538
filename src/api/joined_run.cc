#include "api/joined_run.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cuda/attach.h"
#include "cuda/problem.h"
#include "recording/file.h"
#include "recording/merge.h"
#include "sampling/launcher_protocol.h"

namespace warpline::api {
namespace {

// Adds a later stretch to `facts`. In a timeline, the time between the two becomes a pause.
void AppendStretch(recording::Recording& facts, recording::Recording later) {
  for (auto& [id, process] : later.processes) {
    const auto earlier = facts.processes.find(id);
    if (earlier == facts.processes.end()) continue;
    if (process.info.collect == recording::Collect::kTimeline) {
      process.activities.push_back({.kind = recording::Activity::Kind::kPause,
                                    .start_ns = earlier->second.info.end_ns,
                                    .end_ns = process.info.start_ns});
    }
    process.info.start_ns = earlier->second.info.start_ns;
  }
  recording::Merge(facts, std::move(later));
}

}  // namespace

absl::StatusOr<std::unique_ptr<JoinedRun>> JoinedRun::Join(bool manual_start) {
  const char* path = std::getenv(sampling::kInjectionVariable);
  if (path == nullptr || !sampling::RequestFromEnvironment()) return nullptr;
  // That has the driver load the library.
  if (absl::Status status = cuda::InitializeDriver(); !status.ok()) return status;
  void* library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  const auto join = reinterpret_cast<JoinFunction>(dlsym(library, sampling::kJoinFunction));
  const auto leave = reinterpret_cast<LeaveFunction>(dlsym(library, sampling::kLeaveFunction));
  if (join == nullptr || leave == nullptr) return nullptr;
  if (join() != 0) return cuda::AlreadyProfiling();
  return std::unique_ptr<JoinedRun>(new JoinedRun(join, leave, manual_start));
}

JoinedRun::~JoinedRun() {
  if (joined_) leave_(nullptr);
}

absl::Status JoinedRun::SetPaused(bool paused) {
  if (std::exchange(awaits_resume_, false) && !paused) {
    leave_(nullptr);
    joined_ = false;
  }
  if (!facts_.ok() || paused != joined_) return facts_.status();
  if (!paused) {
    joined_ = join_() == 0;
    return joined_ ? absl::OkStatus() : cuda::AlreadyProfiling();
  }
  if (absl::StatusOr<recording::Recording> stretch = EndStretch(); stretch.ok()) {
    AppendStretch(*facts_, *std::move(stretch));
  } else {
    facts_ = stretch.status();
  }
  return facts_.status();
}

absl::StatusOr<recording::Recording> JoinedRun::Leave() {
  if (absl::Status status = SetPaused(true); !status.ok()) return status;
  return std::move(facts_);
}

absl::StatusOr<recording::Recording> JoinedRun::EndStretch() {
  joined_ = false;
  // The command takes only .wlp files from its folder, and removes the rest.
  const std::filesystem::path path =
      sampling::RequestFromEnvironment().value_or(sampling::LauncherRequest{}).parts_folder /
      absl::StrCat("joined.", sampling::PartName());
  if (leave_(path.c_str()) != 0) {
    return cuda::Error("join_failed", absl::StrCat("`warpline run` could not write ", path.string(),
                                                   ". Is the disk full?"));
  }
  absl::StatusOr<recording::Recording> recording = recording::Load(path);
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  return recording;
}

}  // namespace warpline::api
