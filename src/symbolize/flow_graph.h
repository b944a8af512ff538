#ifndef WARPLINE_SYMBOLIZE_FLOW_GRAPH_H_
#define WARPLINE_SYMBOLIZE_FLOW_GRAPH_H_

#include <cstdint>
#include <span>
#include <vector>

#include "symbolize/cubin.h"
#include "symbolize/nv_info.h"

namespace warpline::symbolize {

// The control-flow graph of a function, for walking backwards. Its first nodes are the
// instructions. After them each subroutine has one, which joins its returns to its callers.
class FlowGraph {
 public:
  FlowGraph(uint32_t sm_version, const Function& function, std::span<const Jump> indirect_jumps);

  std::span<const uint32_t> Predecessors(uint32_t node) const {
    return {sources_.data() + starts_[node], sources_.data() + starts_[node + 1]};
  }

 private:
  std::vector<uint32_t> starts_;  // By node, into `sources_`.
  std::vector<uint32_t> sources_;
};

// Where the branch or call at `pc` goes, if that is written in it and lies within the function.
std::optional<uint32_t> DirectTarget(uint32_t sm_version, const Function& function, uint32_t pc);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_FLOW_GRAPH_H_
