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

// "1 launch", "1,200 launches". An empty `plural` is `singular` with an s.
inline std::string Counted(uint64_t number, const std::string& singular,
                           const std::string& plural = "") {
  if (number == 1) return "1 " + singular;
  return Grouped(number) + " " + (plural.empty() ? singular + "s" : plural);
}

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GROUPED_H_
