#ifndef WARPLINE_BASE_FILE_DRAFT_H_
#define WARPLINE_BASE_FILE_DRAFT_H_

#include <filesystem>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace warpline {

// Replaces a file whole or not at all. The new contents are written to a hidden file beside it,
// which takes its place on Commit and is removed otherwise.
//
// The file keeps its permissions, and as far as this user may set them its owner and group. A
// symbolic link stays, and the file that it names is replaced. Errors do not repeat the path.
class FileDraft {
 public:
  // Fails if `target` exists and is write-protected, or is no regular file.
  static absl::StatusOr<FileDraft> Create(const std::filesystem::path& target);

  FileDraft(FileDraft&& other) noexcept
      : target_(std::move(other.target_)), path_(std::exchange(other.path_, {})) {}
  FileDraft& operator=(FileDraft&&) = delete;
  ~FileDraft();

  // The empty file to write.
  const std::filesystem::path& path() const { return path_; }
  // What Commit replaces, with symbolic links resolved.
  const std::filesystem::path& target() const { return target_; }

  absl::Status Commit();

 private:
  FileDraft(std::filesystem::path target, std::filesystem::path path)
      : target_(std::move(target)), path_(std::move(path)) {}

  std::filesystem::path target_;
  std::filesystem::path path_;  // Empty once it is committed.
};

// Fails as FileDraft::Create would because of what is at `target` now.
absl::Status CheckReplaceable(const std::filesystem::path& target);

}  // namespace warpline

#endif  // WARPLINE_BASE_FILE_DRAFT_H_
