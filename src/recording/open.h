#ifndef WARPLINE_RECORDING_OPEN_H_
#define WARPLINE_RECORDING_OPEN_H_

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "recording/database.h"

namespace warpline::recording {

// Checks that an untrusted file is a recording, and lets `read` query it, within bounds on time and
// memory that follow from its size. `read` is given the format version, and is called anew if a
// writer changed the file meanwhile. The file and its folder are not changed.
absl::Status WithRecordingFile(const std::filesystem::path& path,
                               absl::FunctionRef<void(Database&, uint32_t)> read);

// The same for a recording that comes through a pipe, of up to kMaxPipedBytes. It waits until the
// pipe's writer has closed it.
absl::Status WithRecordingPipe(const std::filesystem::path& path,
                               absl::FunctionRef<void(Database&, uint32_t)> read);

// The same for the bytes of a file, which are not changed.
absl::Status WithRecordingImage(std::string& image,
                                absl::FunctionRef<void(Database&, uint32_t)> read);

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_OPEN_H_
