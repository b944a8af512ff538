// From sm_90, nvlink joins the `.debug_str` of its objects without telling each unit of
// `.debug_line` where its strings now start. This finds them again.

#ifndef WARPLINE_SYMBOLIZE_UNIT_STRINGS_H_
#define WARPLINE_SYMBOLIZE_UNIT_STRINGS_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace warpline::symbolize {

// `offsets` has, for each unit, the offsets of the strings that it uses, sorted. Returns what to
// add to each unit's offsets, where only one answer is possible.
std::vector<std::optional<size_t>> PlaceUnitStrings(std::string_view strings,
                                                    std::span<const std::vector<size_t>> offsets);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_UNIT_STRINGS_H_
