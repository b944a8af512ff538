#include "emulate/analyze/structure.h"

#include <map>
#include <span>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace warpline::emulate {
namespace {

// Loops past this many segments in all are not found, and so run like any other code.
constexpr size_t kMaxLoopSegments = size_t{1} << 22;

// A depth-first search. Gives the nodes in the order in which it finishes them, and calls
// `on_back_edge(from, to)` for each edge to a node that is still open.
template <typename Edges, typename OnBackEdge>
std::vector<uint32_t> PostOrder(size_t nodes, std::span<const uint32_t> roots, const Edges& edges,
                                const OnBackEdge& on_back_edge) {
  enum State : uint8_t { kNew, kOpen, kDone };
  std::vector<State> states(nodes);
  std::vector<uint32_t> order;
  std::vector<std::pair<uint32_t, uint32_t>> path;  // A node and the number of its next edge.
  for (const uint32_t root : roots) {
    if (states[root] != kNew) continue;
    states[root] = kOpen;
    path.emplace_back(root, 0);
    while (!path.empty()) {
      const uint32_t node = path.back().first;
      const std::span<const uint32_t> out = edges(node);
      if (path.back().second == out.size()) {
        states[node] = kDone;
        order.push_back(node);
        path.pop_back();
        continue;
      }
      const uint32_t to = out[path.back().second++];
      if (states[to] == kOpen) on_back_edge(node, to);
      if (states[to] != kNew) continue;
      states[to] = kOpen;
      path.emplace_back(to, 0);
    }
  }
  return order;
}

// By the iterative method of Cooper, Harvey and Kennedy, on the reversed graph.
std::vector<uint32_t> FindPostDominators(const Program& program) {
  const uint32_t end = program.segments.size();  // The node that all routines end in.
  std::vector<uint32_t> leaving;
  for (uint32_t i = 0; i < end; ++i) {
    if (program.segments[i].leaves) leaving.push_back(i);
  }
  const std::vector<uint32_t> order = PostOrder(
      end + 1, {&end, 1},
      [&](uint32_t node) -> std::span<const uint32_t> {
        if (node == end) return leaving;
        return program.segments[node].predecessors;
      },
      [](uint32_t, uint32_t) {});
  std::vector<uint32_t> rank(end + 1);
  for (uint32_t i = 0; i < order.size(); ++i) rank[order[i]] = i;

  std::vector<uint32_t> dominator(end + 1, kNowhere);
  dominator[end] = end;
  const auto common = [&](uint32_t a, uint32_t b) {
    while (a != b) rank[a] < rank[b] ? a = dominator[a] : b = dominator[b];
    return a;
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto node = order.rbegin() + 1; node != order.rend(); ++node) {
      const Segment& segment = program.segments[*node];
      uint32_t found = segment.leaves ? end : kNowhere;
      for (const uint32_t after : segment.successors) {
        if (dominator[after] != kNowhere) found = found == kNowhere ? after : common(found, after);
      }
      changed |= std::exchange(dominator[*node], found) != found;
    }
  }
  dominator.pop_back();
  std::ranges::replace(dominator, end, kNowhere);
  return dominator;
}

// The segments that reach a latch without passing the header. Empty if the cycle can be entered
// elsewhere too.
std::vector<uint32_t> LoopBody(const Program& program, uint32_t header,
                               std::vector<uint32_t> pending) {
  absl::flat_hash_set<uint32_t> body{header};
  while (!pending.empty()) {
    const uint32_t index = pending.back();
    pending.pop_back();
    if (!program.segments[index].reachable || !body.insert(index).second) continue;
    if (index == 0 || std::ranges::binary_search(program.routines, index)) return {};
    const auto& before = program.segments[index].predecessors;
    pending.insert(pending.end(), before.begin(), before.end());
  }
  std::vector<uint32_t> sorted(body.begin(), body.end());
  std::ranges::sort(sorted);
  return sorted;
}

}  // namespace

Structure FindStructure(const Program& program) {
  Structure structure{.rejoin = FindPostDominators(program),
                      .loop_at = std::vector(program.segments.size(), kNowhere)};
  std::vector<uint32_t> entries{0};
  entries.insert(entries.end(), program.routines.begin(), program.routines.end());
  std::map<uint32_t, std::vector<uint32_t>> latches;
  PostOrder(
      program.segments.size(), entries,
      [&](uint32_t node) -> std::span<const uint32_t> { return program.segments[node].successors; },
      [&](uint32_t from, uint32_t to) { latches[to].push_back(from); });
  size_t total = 0;
  for (auto& [header, from] : latches) {
    if (total > kMaxLoopSegments) break;
    std::vector<uint32_t> body = LoopBody(program, header, std::move(from));
    total += body.empty() ? program.segments.size() : body.size();
    if (body.empty()) continue;
    structure.loop_at[header] = structure.loops.size();
    structure.loops.push_back({header, std::move(body)});
  }
  return structure;
}

}  // namespace warpline::emulate
