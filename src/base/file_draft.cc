#include "base/file_draft.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace warpline {
namespace {

absl::Status LastSystemError() {
  return absl::UnavailableError(std::generic_category().message(errno));
}

}  // namespace

absl::Status CheckReplaceable(const std::filesystem::path& target) {
  struct stat old {};
  if (stat(target.c_str(), &old) != 0) return absl::OkStatus();
  if (!S_ISREG(old.st_mode)) return absl::InvalidArgumentError("it is not a regular file");
  return access(target.c_str(), W_OK) == 0 ? absl::OkStatus() : LastSystemError();
}

absl::StatusOr<FileDraft> FileDraft::Create(const std::filesystem::path& target) {
  if (absl::Status status = CheckReplaceable(target); !status.ok()) return status;
  std::error_code error;
  std::filesystem::path resolved = std::filesystem::weakly_canonical(target, error);
  if (error) return absl::UnavailableError(error.message());
  std::filesystem::path path =
      resolved.parent_path() / absl::StrCat(".warpline-", getpid(), "-", std::random_device()());
  // The older file may be private, so until Commit nobody else can open its replacement.
  const mode_t mode = std::filesystem::exists(resolved, error) ? 0600 : 0666;
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (file < 0) return LastSystemError();
  close(file);
  return FileDraft(std::move(resolved), std::move(path));
}

FileDraft::~FileDraft() {
  if (!path_.empty()) unlink(path_.c_str());
}

absl::Status FileDraft::Commit() {
  const int file = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return LastSystemError();
  const absl::Cleanup closer = [file] { close(file); };
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) {
    // What the older file allowed its group is not for another group.
    const bool same_group =
        fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, -1, old.st_gid) == 0;
    // Some file systems have no permissions to set.
    std::ignore = fchmod(file, old.st_mode & (same_group ? 0777 : 0707));
  }
  // A network file system may report a full disk no sooner than at fsync.
  if (fsync(file) != 0 || rename(path_.c_str(), target_.c_str()) != 0) return LastSystemError();
  path_.clear();
  return absl::OkStatus();
}

}  // namespace warpline
