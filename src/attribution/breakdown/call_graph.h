#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_CALL_GRAPH_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_CALL_GRAPH_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "attribution/breakdown/section.h"
#include "attribution/source/symbols.h"

namespace warpline::attribution {

// Code that is entered by a call: a section's own body, or a subroutine inside it.
struct Routine {
  struct Call {
    uint32_t caller = 0;  // The index of a routine that is listed earlier.
    uint32_t pc = 0;
    double weight = 0;  // In proportion to how often the call was made, and never 0.
  };
  uint32_t section = 0;
  const symbolize::Subroutine* subroutine = nullptr;
  std::string_view name;  // Mangled.
  bool is_helper = false;
  std::vector<uint32_t> rows;  // Indices of its instructions in Section::rows.
  std::vector<Call> calls;     // The calls to it, apart from recursive ones.
};

// The routines that have a cost and those that lead to them, callers first. `sections` starts with
// the kernel's own, and gains those that are only passed through.
std::vector<Routine> FindRoutines(std::vector<Section>& sections, Symbols& symbols);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_CALL_GRAPH_H_
