// The .wlp file: a Recording in an SQLite database.

#ifndef WARPLINE_RECORDING_FILE_H_
#define WARPLINE_RECORDING_FILE_H_

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "recording/recording.h"

namespace warpline::recording {

// Reads a file that may be damaged or hostile. The file is never changed. It may be a pipe.
absl::StatusOr<Recording> Load(const std::filesystem::path& path);

// Reads files one by one and merges them. Fails if two hold the same process. `on_file` is told how
// many are done.
absl::StatusOr<Recording> LoadAll(
    const std::vector<std::string>& paths, absl::FunctionRef<void(size_t)> on_file = [](size_t) {});

// Reads only who was profiled, which is quick whatever the file's size.
absl::StatusOr<std::map<uint64_t, ProcessInfo>> LoadProcesses(const std::filesystem::path& path);

// The .wlp files in a folder, sorted.
std::vector<std::filesystem::path> ListRecordings(const std::filesystem::path& folder);

// Whether the file begins as a recording does, be it damaged or from a later release.
bool IsRecording(const std::filesystem::path& path);

// Fails if Save would refuse to replace what is at `path`. It replaces only a file that is empty,
// is a recording, or has a name that ends in ".wlp".
absl::Status CheckOutput(const std::filesystem::path& path);

// Writes a whole recording. What was at `path` is replaced only by a file that opens, which takes
// over its permissions. Maps that hold nothing are not kept.
//
// `parts` names recordings that are still being written, or folders of them, relative to the file's
// folder and below it. Load adds what they hold by then.
absl::Status Save(const Recording& recording, const std::filesystem::path& path,
                  std::span<const std::string> parts = {});

// A recording as the bytes of a file, and back. The second is as careful as Load.
absl::StatusOr<std::string> ToBytes(const Recording& recording);
absl::StatusOr<Recording> FromBytes(std::string bytes);

// Writes a recording as it grows. Whenever the process dies, the file opens and holds the merge of
// all that Append accepted. For use by one thread at a time. In a forked child it does nothing.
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
