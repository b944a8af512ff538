#include "report/sources.h"

#include <algorithm>

#include "report/text.h"

namespace warpline::report {

const std::vector<std::string_view>& Sources::Lines(uint32_t file) {
  const auto [entry, is_new] = lines_.try_emplace(file);
  if (is_new) entry->second = SourceLines(files_[file].text);
  return entry->second;
}

std::string Sources::Text(const Location& location) {
  constexpr size_t kLongestLine = 2000;
  const std::vector<std::string_view>& lines = Lines(location.file);
  if (location.line == 0 || location.line > lines.size()) return "";
  const std::string_view bytes = lines[location.line - 1];
  std::string text = Printable(bytes.substr(0, kLongestLine));
  // Clip also drops the character that the cut may have split.
  if (bytes.size() > kLongestLine)
    return Clip(text, Width(text) - std::min<size_t>(Width(text), 3));
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

std::string Sources::Unindented(const Location& location) {
  std::string text = Text(location);
  text.erase(0, text.find_first_not_of(' '));
  return text;
}

}  // namespace warpline::report
