#include "symbolize/unit_strings.h"

#include <algorithm>

namespace warpline::symbolize {
namespace {

constexpr size_t kMaxUnusedStrings = 256;  // Between those of two units.

std::vector<size_t> StringStarts(std::string_view strings) {
  std::vector<size_t> starts;
  for (size_t i = 0; i < strings.size(); ++i) {
    if (i == 0 || strings[i - 1] == '\0') starts.push_back(i);
  }
  return starts;
}

// The first shift that puts the offset `anchor` on one of the candidates, and every other offset on
// the start of some string.
template <typename Iterator>
std::optional<size_t> FirstFit(std::string_view strings, std::span<const size_t> offsets,
                               size_t anchor, Iterator candidate, Iterator end) {
  for (size_t tries = 0; candidate != end && tries <= kMaxUnusedStrings; ++candidate, ++tries) {
    if (*candidate < anchor) continue;
    const size_t shift = *candidate - anchor;
    const auto starts_string = [&](size_t offset) {
      const size_t at = offset + shift;
      return at < strings.size() && (at == 0 || strings[at - 1] == '\0');
    };
    if (std::all_of(offsets.begin(), offsets.end(), starts_string)) return shift;
  }
  return std::nullopt;
}

}  // namespace

// The units' strings keep their order, but no row uses some of them. So pack the units as early as
// they fit, and then as late: where both agree, there is no doubt.
std::vector<std::optional<size_t>> PlaceUnitStrings(std::string_view strings,
                                                    std::span<const std::vector<size_t>> offsets) {
  const std::vector<size_t> starts = StringStarts(strings);
  std::vector<std::optional<size_t>> shifts(offsets.size());
  auto free_begin = starts.begin();
  for (size_t i = 0; i < offsets.size(); ++i) {
    const std::vector<size_t>& unit = offsets[i];
    if (unit.empty()) continue;
    shifts[i] = i == 0 ? 0 : FirstFit(strings, unit, unit.front(), free_begin, starts.end());
    if (shifts[i])
      free_begin = std::upper_bound(free_begin, starts.end(), unit.back() + *shifts[i]);
  }
  auto free_end = starts.end();
  for (size_t i = offsets.size(); i-- > 1;) {
    const std::vector<size_t>& unit = offsets[i];
    if (unit.empty()) continue;
    const auto late =
        FirstFit(strings, unit, unit.back(), std::make_reverse_iterator(free_end), starts.rend());
    if (late) free_end = std::lower_bound(starts.begin(), free_end, unit.front() + *late);
    if (late != shifts[i]) shifts[i] = std::nullopt;
  }
  return shifts;
}

}  // namespace warpline::symbolize
