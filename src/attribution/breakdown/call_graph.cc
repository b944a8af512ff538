#include "attribution/breakdown/call_graph.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "attribution/model/cost.h"

namespace warpline::attribution {
namespace {

using symbolize::kInstructionBytes;

constexpr double kWeightOfUnmadeCall = 1e-9;

class RoutineFinder {
 public:
  RoutineFinder(std::vector<Section>& sections, Symbols& symbols)
      : sections_(sections), symbols_(symbols) {}

  std::vector<Routine> Find() && {
    RoutineOf(0, nullptr);
    for (uint32_t section = 0; section < sections_.size(); ++section) {
      section_by_key_[*sections_[section].key] = section;
      const std::vector<Section::Row>& rows = sections_[section].rows;
      for (uint32_t row = 0; row < rows.size(); ++row) {
        const uint32_t routine = RoutineOf(section, sections_[section].SubroutineAt(rows[row].pc));
        nodes_[routine].routine.rows.push_back(row);
      }
    }
    if (nodes_.size() > 1) {
      for (uint32_t section = 0; section < sections_.size(); ++section) FindCalls(section);
    }
    return InOrder();
  }

 private:
  struct Edge {
    uint32_t callee = 0;
    uint32_t pc = 0;
  };
  struct Node {
    Routine routine;
    std::vector<Edge> edges;
    bool visited = false;
    bool matters = false;  // It has a cost, or leads to a routine that has.
    uint32_t position = 0;
  };

  uint32_t RoutineOf(uint32_t section, const symbolize::Subroutine* subroutine) {
    const auto [entry, is_new] = node_by_code_.try_emplace({section, subroutine}, nodes_.size());
    if (is_new) nodes_.push_back({.routine = {.section = section, .subroutine = subroutine}});
    return entry->second;
  }

  uint32_t SectionOf(const recording::FunctionKey& key) {
    const auto [entry, is_new] = section_by_key_.try_emplace(key, sections_.size());
    if (is_new) {
      const Symbol symbol = symbols_.Find(key);
      sections_.push_back(
          {.key = &symbols_.Keep(key), .symbol = symbol, .code = symbols_.Decode(symbol)});
    }
    return entry->second;
  }

  void FindCalls(uint32_t section) {
    const symbolize::Code* code = sections_[section].code;
    if (code == nullptr) return;
    const auto functions = sections_[section].symbol.cubin->functions();
    const auto instructions = code->instructions();
    for (uint32_t i = 0; i < instructions.size(); ++i) {
      const symbolize::DecodedInstruction& instruction = instructions[i];
      uint32_t callee = 0;
      if (instruction.called_function) {
        const std::string& name = functions[*instruction.called_function].name;
        callee = RoutineOf(SectionOf({sections_[section].key->cubin, name}), nullptr);
      } else if (instruction.called_pc) {
        callee = RoutineOf(section, sections_[section].SubroutineAt(*instruction.called_pc));
      } else {
        continue;
      }
      const uint32_t pc = i * kInstructionBytes;
      const uint32_t caller = RoutineOf(section, sections_[section].SubroutineAt(pc));
      nodes_[caller].edges.push_back({callee, pc});
    }
  }

  // Lists callees before their callers. It does not recurse, since a damaged cubin may nest calls
  // without end.
  std::vector<uint32_t> PostOrder() {
    std::vector<uint32_t> order;
    std::vector<std::pair<uint32_t, size_t>> stack;
    for (uint32_t root = 0; root < nodes_.size(); ++root) {
      if (!std::exchange(nodes_[root].visited, true)) stack.emplace_back(root, 0);
      while (!stack.empty()) {
        Node& node = nodes_[stack.back().first];
        if (const size_t next = stack.back().second++; next < node.edges.size()) {
          const uint32_t callee = node.edges[next].callee;
          if (!std::exchange(nodes_[callee].visited, true)) stack.emplace_back(callee, 0);
          continue;
        }
        node.matters = !node.routine.rows.empty() ||
                       std::any_of(node.edges.begin(), node.edges.end(),
                                   [&](const Edge& edge) { return nodes_[edge.callee].matters; });
        if (node.matters) order.push_back(stack.back().first);
        stack.pop_back();
      }
    }
    return order;
  }

  std::vector<Routine> InOrder() {
    std::vector<uint32_t> order = PostOrder();
    std::reverse(order.begin(), order.end());
    std::vector<Routine> routines;
    for (const uint32_t node : order) {
      nodes_[node].position = routines.size();
      Name(routines.emplace_back(std::move(nodes_[node].routine)));
    }
    for (const uint32_t node : order) {
      const uint32_t caller = nodes_[node].position;
      for (const Edge& edge : nodes_[node].edges) {
        const Node& callee = nodes_[edge.callee];
        if (callee.matters && callee.position > caller) {
          routines[callee.position].calls.push_back({caller, edge.pc});
        }
      }
    }
    for (Routine& routine : routines) WeighCalls(routines, routine.calls);
    return routines;
  }

  void Name(Routine& routine) const {
    const Section& section = sections_[routine.section];
    if (routine.subroutine != nullptr) {
      routine.name = routine.subroutine->name;
      routine.is_helper = routine.subroutine->is_helper;
    } else {
      routine.name = section.key->name;
      routine.is_helper = section.symbol.function != nullptr && section.symbol.function->is_helper;
    }
  }

  // Calls are weighed by their executions. If those of some call are unknown, they are weighed by
  // the samples at each call and next to it.
  void WeighCalls(const std::vector<Routine>& routines, std::vector<Routine::Call>& calls) const {
    const auto executions = [&](const Routine::Call& call) {
      const model::Cost* cost = sections_[routines[call.caller].section].CostAt(call.pc);
      return static_cast<double>(cost == nullptr ? 0
                                                 : cost->counts.EffectiveExecutions().value_or(0));
    };
    const auto unknown = [&](const Routine::Call& call) {
      return sections_[routines[call.caller].section].HasUnknownEffect(call.pc);
    };
    const bool any_unknown = std::any_of(calls.begin(), calls.end(), unknown);
    const bool counted = std::any_of(calls.begin(), calls.end(),
                                     [&](const auto& call) { return executions(call) > 0; });
    for (Routine::Call& call : calls) {
      if (any_unknown ? !unknown(call) && executions(call) == 0 : counted) {
        call.weight = std::max(executions(call), kWeightOfUnmadeCall);
        continue;
      }
      call.weight = 1.0 / static_cast<double>(calls.size());
      const uint64_t pc = call.pc;
      for (const uint64_t near : {pc - kInstructionBytes, pc, pc + kInstructionBytes}) {
        if (const model::Cost* cost = sections_[routines[call.caller].section].CostAt(near)) {
          call.weight += static_cast<double>(cost->samples);
        }
      }
    }
  }

  std::vector<Section>& sections_;
  Symbols& symbols_;
  std::map<recording::FunctionKey, uint32_t> section_by_key_;
  absl::flat_hash_map<std::pair<uint32_t, const symbolize::Subroutine*>, uint32_t> node_by_code_;
  std::vector<Node> nodes_;
};

}  // namespace

std::vector<Routine> FindRoutines(std::vector<Section>& sections, Symbols& symbols) {
  return RoutineFinder(sections, symbols).Find();
}

}  // namespace warpline::attribution
