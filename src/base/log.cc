#include "base/log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <tuple>

#include "base/clock.h"

namespace warpline {
namespace {

// Other threads may be logging at any time, even at exit, so a path is never freed.
struct Destination {
  std::string path;
  const Destination* earlier;
};
constinit std::atomic<const Destination*> destination = nullptr;

}  // namespace

void ConfigureLog() {
  const char* const name = std::getenv(kLogVariable);
  std::error_code error;
  // The program may change its working folder.
  const std::string path = name != nullptr ? std::filesystem::absolute(name, error) : "";
  const Destination* const earlier = destination;
  if (path != (earlier != nullptr ? earlier->path : ""))
    destination = new Destination{path, earlier};
}

bool LogIsOn() {
  const Destination* const current = destination;
  return current != nullptr && !current->path.empty();
}

void Log(std::string_view what, std::string_view detail) noexcept {
  if (!LogIsOn()) return;
  const int programs_errno = errno;
  std::array<char, 1024> line;
  const int wanted = std::snprintf(line.data(), line.size(), "%.6f %d/%d %.*s: %.*s",
                                   static_cast<double>(NowNs()) / 1e9, getpid(), gettid(),
                                   static_cast<int>(what.size()), what.data(),
                                   static_cast<int>(detail.size()), detail.data());
  const size_t size = std::min<size_t>(wanted, line.size() - 1);
  line[size] = '\n';
  // One write in append mode keeps the lines of all threads and processes whole.
  const int file = open(destination.load()->path.c_str(),
                        O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
  if (file >= 0) {
    std::ignore = write(file, line.data(), size + 1);
    close(file);
  }
  errno = programs_errno;
}

}  // namespace warpline
