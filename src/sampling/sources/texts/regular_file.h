#ifndef WARPLINE_SAMPLING_SOURCES_TEXTS_REGULAR_FILE_H_
#define WARPLINE_SAMPLING_SOURCES_TEXTS_REGULAR_FILE_H_

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>

#include "absl/cleanup/cleanup.h"

namespace warpline::sampling {

struct RegularFile {
  std::string bytes;
  uint64_t mtime = 0;
};

// Returns nothing for a device or a pipe, and for a file over 16 MiB. A child that the program
// starts meanwhile inherits no descriptor.
inline std::optional<RegularFile> ReadRegularFile(const std::string& path) {
  constexpr off_t kMaxBytes = off_t{16} << 20;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > kMaxBytes) {
    return std::nullopt;
  }
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return std::nullopt;
  const absl::Cleanup closer = [&] { close(descriptor); };
  RegularFile file{std::string(status.st_size, '\0'), static_cast<uint64_t>(status.st_mtime)};
  if (read(descriptor, file.bytes.data(), file.bytes.size()) != status.st_size) return std::nullopt;
  return file;
}

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TEXTS_REGULAR_FILE_H_
