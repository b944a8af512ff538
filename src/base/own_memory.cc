#include "base/own_memory.h"

#include <fcntl.h>
#include <unistd.h>

namespace warpline {

OwnMemory::OwnMemory() : file_(open("/proc/self/mem", O_RDONLY | O_CLOEXEC)) {}

OwnMemory::~OwnMemory() {
  if (file_ >= 0) close(file_);
}

std::optional<std::string> OwnMemory::Read(uintptr_t address, size_t size) const {
  std::string bytes(size, '\0');
  if (pread(file_, bytes.data(), size, static_cast<off_t>(address)) != static_cast<ssize_t>(size)) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace warpline
