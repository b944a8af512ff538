#ifndef WARPLINE_ATTRIBUTION_GROUPED_H_
#define WARPLINE_ATTRIBUTION_GROUPED_H_

#include <cstddef>
#include <cstdint>
#include <string>

namespace warpline::attribution {

// Writes a number with a comma between groups of three digits, as in "49,120".
inline std::string Grouped(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GROUPED_H_
