#ifndef WARPLINE_ATTRIBUTION_CALL_TREE_H_
#define WARPLINE_ATTRIBUTION_CALL_TREE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "attribution/call_graph.h"
#include "attribution/source_files.h"
#include "attribution/symbols.h"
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
    // Nodes on the path to this one: the innermost that is no helper, the innermost in the user's
    // code, and the outermost that has a line.
    uint32_t leaf = 0;
    std::optional<uint32_t> user;
    std::optional<uint32_t> outer;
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
  uint32_t Intern(Node node, bool is_helper);

  Symbols& symbols_;
  SourceFiles& files_;
  std::vector<Node> nodes_;
  // By parent, function, file and line.
  absl::flat_hash_map<std::tuple<uint32_t, const std::string*, uint32_t, uint32_t>, uint32_t>
      index_;
};

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_CALL_TREE_H_
