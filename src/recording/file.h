// The .wlp file: a Recording in an SQLite database.

#ifndef WARPLINE_RECORDING_FILE_H_
#define WARPLINE_RECORDING_FILE_H_

#include <filesystem>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "recording/recording.h"

namespace warpline::recording {

// Reads a file that may be damaged or hostile. The file is never changed.
absl::StatusOr<Recording> Load(const std::filesystem::path& path);

// Writes a whole recording. What was at `path` is replaced only by a file that opens.
absl::Status Save(const Recording& recording, const std::filesystem::path& path);

// Writes a recording as it grows. Whenever the process dies, the file opens and holds the merge of
// all that Append accepted. For use by one thread at a time.
class Writer {
 public:
  // Fails if `path` exists.
  static absl::StatusOr<std::unique_ptr<Writer>> Create(const std::filesystem::path& path);
  virtual ~Writer() = default;

  // Merges `later` into the file, in time proportional to `later`. After an error the file is as
  // it was before.
  virtual absl::Status Append(const Recording& later) = 0;
};

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_FILE_H_
