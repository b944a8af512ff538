#ifndef WARPLINE_REPORT_SOURCES_H_
#define WARPLINE_REPORT_SOURCES_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "warpline/results.h"

namespace warpline::report {

// The lines of source files, as they are shown. A file is split when it is first asked for.
class Sources {
 public:
  // `files` must outlive this.
  explicit Sources(std::span<const SourceFile> files) : files_(files) {}

  // 0 if the file's text is missing.
  size_t LineCount(uint32_t file) { return Lines(file).size(); }

  // Printable, without trailing space, and cut after 2,000 bytes. Empty if there is no such line.
  std::string Text(const Location& location);
  std::string Unindented(const Location& location);

 private:
  const std::vector<std::string_view>& Lines(uint32_t file);

  std::span<const SourceFile> files_;
  std::map<uint32_t, std::vector<std::string_view>> lines_;
};

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_SOURCES_H_
