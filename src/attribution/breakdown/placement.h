// Places each of a kernel's instructions in its tree of calls and on a line.
//
// A sample does not say who called the code that it fell in. So a routine that is reached in
// several ways is listed once for each of these contexts, and its cost is shared among them.

#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_PLACEMENT_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_PLACEMENT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "attribution/breakdown/call_graph.h"
#include "attribution/breakdown/call_tree.h"
#include "attribution/breakdown/section.h"
#include "attribution/model/analysis.h"
#include "attribution/source/source_files.h"
#include "attribution/source/symbols.h"
#include "warpline/options.h"

namespace warpline::attribution {

// An instruction in one of the contexts of its routine.
struct PlacedInstruction {
  uint32_t section = 0;  // Index into Placement::sections().
  uint32_t pc = 0;
  uint32_t context = 0;  // It has a meaning only for Placement.
  uint32_t node = 0;     // Index into CallTree::nodes(): the innermost.
  uint32_t line = 0;     // Index into Placement::lines().
  Operation operation = Operation::kOther;
  model::Cost cost;
};

// Instructions and lines are listed in the order in which they were met, and never move to another
// index. Adding one invalidates references to the others.
class Placement {
 public:
  // Places every row of `sections`. Code that has no row starts with the counts `zero`.
  Placement(std::vector<Section> sections, model::Counts zero, InlineView view, Symbols& symbols,
            SourceFiles& files);

  // The index of the instruction at `pc` in the same context as instruction number `beside`. If it
  // has not been listed, it is added with no cost.
  uint32_t FindBeside(uint32_t beside, uint32_t pc);
  // The same, but it adds nothing.
  std::optional<uint32_t> ListedBeside(uint32_t beside, uint32_t pc) const;
  // Adds a root node and a line that stand for the kernel as a whole, and returns the two.
  std::pair<uint32_t, uint32_t> AddWholeKernel();

  const Routine& RoutineOf(const PlacedInstruction& instruction) const {
    return routines_[contexts_[instruction.context].routine];
  }
  const CallTree& tree() const { return tree_; }
  std::vector<Section>& sections() { return sections_; }
  std::vector<PlacedInstruction>& instructions() { return instructions_; }
  // Placement sets only their `location` and `function`.
  std::vector<model::Line>& lines() { return lines_; }

 private:
  // One way in which a routine was reached.
  struct Context {
    uint32_t routine = 0;
    std::optional<uint32_t> caller;  // A node of the tree.
    double share = 1;                // Of the routine's cost.
  };

  void InheritUnknownCalls(const Routine& routine);
  std::vector<Context> ContextsOf(uint32_t routine);
  void PlaceRoutine(uint32_t routine);
  uint32_t InstructionAt(uint32_t context, uint32_t pc);
  uint32_t LineAt(uint32_t node);

  std::vector<Section> sections_;
  const model::Counts zero_;
  const InlineView view_;
  CallTree tree_;
  std::vector<Routine> routines_;
  std::vector<Context> contexts_;
  // The contexts of routine r are those from first_context_[r] up to first_context_[r + 1].
  std::vector<uint32_t> first_context_{0};
  size_t repeats_ = 0;  // How many instructions and calls were listed for a further context.
  std::vector<PlacedInstruction> instructions_;
  std::vector<model::Line> lines_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> by_context_and_pc_;
  // By file and line number, or by function for code without a line.
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, const std::string*>, uint32_t> line_index_;
};

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_PLACEMENT_H_
