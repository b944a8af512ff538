#ifndef WARPLINE_API_CALLERS_TEXT_FILES_H_
#define WARPLINE_API_CALLERS_TEXT_FILES_H_

#include <cstdint>
#include <ctime>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace warpline::api {

// The first `most` bytes of a regular file. Empty if there is no such file.
std::string ReadStart(const std::string& path, size_t most);

// Source files on this machine, each read once.
class TextFiles {
 public:
  struct File {
    // Without its end or a byte order mark. Empty if the file has no such line.
    std::string_view Line(uint32_t number) const {
      return number >= 1 && number <= lines.size() ? lines[number - 1] : std::string_view();
    }

    std::vector<std::string> lines;
    std::time_t modified = 0;
  };

  // It has no lines if it is missing, too large or not text.
  const File& Get(const std::string& path);

 private:
  std::map<std::string, File> files_;
};

}  // namespace warpline::api

#endif  // WARPLINE_API_CALLERS_TEXT_FILES_H_
