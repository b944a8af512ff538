#ifndef WARPLINE_SYMBOLIZE_FILE_H_
#define WARPLINE_SYMBOLIZE_FILE_H_

#include <cstdint>
#include <string>

namespace warpline::symbolize {

// An entry of the line tables' file lists.
struct File {
  std::string path;    // Lexically normal.
  uint64_t size = 0;   // At the time of the build.
  uint64_t mtime = 0;  // 0 for text that never was a file.
};

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_FILE_H_
