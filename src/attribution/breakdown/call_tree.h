#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_CALL_TREE_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_CALL_TREE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "attribution/breakdown/call_graph.h"
#include "attribution/source/source_files.h"
#include "attribution/source/symbols.h"
#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::attribution {

// The places in a kernel's source, each a line reached through a chain of calls, inlined or not.
class CallTree {
 public:
  struct Node {
    std::optional<uint32_t> parent;  // Parents come first.
    const std::string* function = nullptr;
    std::optional<Location> location;
    // Each InlineView takes its line from one of the nodes on the path to this one.
    uint32_t leaf = 0;                // The innermost that is not a helper of the compiler's.
    std::optional<uint32_t> user;     // The innermost in the user's code.
    std::optional<uint32_t> package;  // The innermost in the installed package that has `outer`.
    std::optional<uint32_t> outer;    // The outermost that has a line.
  };

  CallTree(Symbols& symbols, SourceFiles& files) : symbols_(symbols), files_(files) {}

  // The node of the instruction at `pc`, when `routine` was called from the node `caller`.
  uint32_t Add(std::optional<uint32_t> caller, const Section& section, const Routine& routine,
               uint32_t pc);
  // A node for a function as a whole.
  uint32_t AddFunction(std::optional<uint32_t> caller, std::string_view name, bool is_helper);

  // The node that gives `node` its line.
  const Node& LineOf(uint32_t node, InlineView view) const;
  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  struct Link {
    symbolize::Frame frame;
    uint32_t node = 0;
  };

  uint32_t Intern(Node node, bool is_helper);

  Symbols& symbols_;
  SourceFiles& files_;
  std::vector<Node> nodes_;
  // By parent, function, file and line.
  absl::flat_hash_map<std::tuple<uint32_t, const std::string*, uint32_t, uint32_t>, uint32_t>
      index_;
  // The arguments of the last call of Add, and the chain that it found, outermost first.
  std::optional<uint32_t> last_caller_;
  const Routine* last_routine_ = nullptr;
  std::vector<Link> last_chain_;
};

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_CALL_TREE_H_
