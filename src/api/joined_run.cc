#include "api/joined_run.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cuda/attach.h"
#include "cuda/problem.h"
#include "recording/file.h"
#include "sampling/launcher_protocol.h"

namespace warpline::api {

absl::StatusOr<std::unique_ptr<JoinedRun>> JoinedRun::Join() {
  const char* path = std::getenv(sampling::kInjectionVariable);
  if (path == nullptr || !sampling::RequestFromEnvironment()) return nullptr;
  // That has the driver load the library.
  if (absl::Status status = cuda::InitializeDriver(); !status.ok()) return status;
  void* library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  const auto join = reinterpret_cast<int (*)()>(dlsym(library, sampling::kJoinFunction));
  const auto leave = reinterpret_cast<LeaveFunction>(dlsym(library, sampling::kLeaveFunction));
  if (join == nullptr || leave == nullptr) return nullptr;
  if (join() != 0) return cuda::AlreadyProfiling();
  return std::unique_ptr<JoinedRun>(new JoinedRun(leave));
}

JoinedRun::~JoinedRun() {
  if (leave_ != nullptr) leave_(nullptr);
}

absl::StatusOr<recording::Recording> JoinedRun::Leave() {
  // The command takes only .wlp files from its folder, and removes the rest.
  const std::filesystem::path path =
      sampling::RequestFromEnvironment().value_or(sampling::LauncherRequest{}).parts_folder /
      absl::StrCat("joined.", sampling::PartName());
  if (std::exchange(leave_, nullptr)(path.c_str()) != 0) {
    return cuda::Error("join_failed", absl::StrCat("`warpline run` could not write ", path.string(),
                                                   ". Is the disk full?"));
  }
  absl::StatusOr<recording::Recording> recording = recording::Load(path);
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  return recording;
}

}  // namespace warpline::api
