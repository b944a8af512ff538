#include "symbolize/flow_graph.h"

#include <numeric>

#include "symbolize/instruction.h"

namespace warpline::symbolize {
namespace {

// Between nodes, not pcs.
std::vector<Jump> FlowEdges(uint32_t sm_version, const Function& function,
                            std::span<const Jump> indirect_jumps) {
  const uint32_t count = function.code.size() / kInstructionBytes;
  const auto exit_node = [&](const Subroutine* subroutine) {
    return static_cast<uint32_t>(count + (subroutine - function.subroutines.data()));
  };
  std::vector<Jump> edges;
  for (uint32_t i = 0; i < count; ++i) {
    const RawInstruction instruction(function.code, i);
    const uint32_t pc = i * kInstructionBytes;
    const bool has_next = i + 1 < count;
    if (has_next && instruction.falls_through()) edges.push_back({i, i + 1});
    if (const auto target = DirectTarget(sm_version, function, pc)) {
      edges.push_back({i, *target / kInstructionBytes});
      const Subroutine* callee = FindSubroutine(function, *target);
      if (has_next && instruction.opcode() == RawInstruction::kCallRelative && callee &&
          callee->begin == *target) {
        edges.push_back({exit_node(callee), i + 1});
      }
    } else if (instruction.opcode() == RawInstruction::kRet) {
      if (const Subroutine* own = FindSubroutine(function, pc))
        edges.push_back({i, exit_node(own)});
    }
  }
  for (const Jump& jump : indirect_jumps) {
    if (jump.from >= function.code.size() || jump.to >= function.code.size()) continue;
    edges.push_back({jump.from / kInstructionBytes, jump.to / kInstructionBytes});
  }
  return edges;
}

}  // namespace

FlowGraph::FlowGraph(uint32_t sm_version, const Function& function,
                     std::span<const Jump> indirect_jumps)
    : starts_(function.code.size() / kInstructionBytes + function.subroutines.size() + 1) {
  const std::vector<Jump> edges = FlowEdges(sm_version, function, indirect_jumps);
  for (const Jump& edge : edges) ++starts_[edge.to];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  sources_.resize(edges.size());
  for (const Jump& edge : edges) sources_[--starts_[edge.to]] = edge.from;
}

std::optional<uint32_t> DirectTarget(uint32_t sm_version, const Function& function, uint32_t pc) {
  const RawInstruction instruction(function.code, pc / kInstructionBytes);
  if (!instruction.has_target()) return std::nullopt;
  const int64_t target = int64_t{pc} + kInstructionBytes + instruction.target_offset(sm_version);
  if (target < 0 || target >= std::ssize(function.code)) return std::nullopt;
  return static_cast<uint32_t>(target);
}

}  // namespace warpline::symbolize
