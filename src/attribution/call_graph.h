#ifndef WARPLINE_ATTRIBUTION_CALL_GRAPH_H_
#define WARPLINE_ATTRIBUTION_CALL_GRAPH_H_

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "attribution/symbols.h"
#include "recording/recording.h"
#include "warpline/results.h"

namespace warpline::attribution {

// A function with a section of its own, as one kernel used it.
struct Section {
  const recording::FunctionKey* key = nullptr;  // Lives as long as the Symbols.
  Symbol symbol;
  const symbolize::Code* code = nullptr;
  std::vector<Instruction> rows;  // With `pc` and `cost`, by pc.
  // Why some of the rows lack counts, by pc. Each of these has a row.
  std::map<uint32_t, recording::UnknownCounts> unknown;

  // Makes the counts that `why` names unknown. An instruction without a row is left alone.
  void MarkUnknown(uint32_t pc, const recording::UnknownCounts& why);
  // Null if that instruction has no cost.
  const Cost* CostAt(uint64_t pc) const;
  // Whether it is unknown how often the instruction took effect, although the kernel was counted.
  bool HasUnknownEffect(uint32_t pc) const;
  // Null if it is unknown.
  const symbolize::DecodedInstruction* DecodedAt(uint32_t pc) const;
  // Null for the function's own body.
  const symbolize::Subroutine* SubroutineAt(uint32_t pc) const;
};

// Code that is entered by a call: a section's own body, or a subroutine inside it.
struct Routine {
  struct Call {
    uint32_t caller = 0;  // An earlier routine.
    uint32_t pc = 0;
    double weight = 0;  // In proportion to how often the call was made, and never 0.
  };
  uint32_t section = 0;
  const symbolize::Subroutine* subroutine = nullptr;
  std::string_view name;  // Mangled.
  bool is_helper = false;
  std::vector<uint32_t> rows;  // Its own, of its section's.
  std::vector<Call> calls;     // To it. Recursive ones are left out.
};

// The routines that have a cost and those that lead to them, callers first. `sections` starts with
// the kernel's own, and gains those that are only passed through.
std::vector<Routine> FindRoutines(std::vector<Section>& sections, Symbols& symbols);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_CALL_GRAPH_H_
