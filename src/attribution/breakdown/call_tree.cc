#include "attribution/breakdown/call_tree.h"

namespace warpline::attribution {
namespace {

// Names are compared by their address, since they can be very long.
bool IsSame(const symbolize::Frame& a, const symbolize::Frame& b) {
  return a.line == b.line && a.file == b.file && a.function.data() == b.function.data() &&
         a.function.size() == b.function.size();
}

}  // namespace

uint32_t CallTree::Add(std::optional<uint32_t> caller, const Section& section,
                       const Routine& routine, uint32_t pc) {
  const Symbol& symbol = section.symbol;
  std::vector<symbolize::Frame> frames;
  if (symbol.function != nullptr && !routine.is_helper) {
    frames = symbol.cubin->Frames(*symbol.function, pc);
  }
  if (frames.empty()) return AddFunction(caller, routine.name, routine.is_helper);

  // Neighbouring instructions share most of their chain, so only the rest of it is looked up.
  if (last_caller_ != caller || last_routine_ != &routine) last_chain_.clear();
  last_caller_ = caller;
  last_routine_ = &routine;
  size_t depth = 0;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame, ++depth) {
    if (depth >= last_chain_.size() || !IsSame(last_chain_[depth].frame, *frame)) {
      Node node{.parent = caller,
                .function = &symbols_.ShortName(depth == 0 ? routine.name : frame->function)};
      if (frame->line != 0) {
        const uint32_t file = files_.Add(section.key->cubin, symbol.cubin->files()[frame->file]);
        node.location = Location{file, frame->line};
      }
      last_chain_.resize(depth);
      last_chain_.push_back({*frame, Intern(node, false)});
    }
    caller = last_chain_[depth].node;
  }
  return last_chain_[depth - 1].node;
}

uint32_t CallTree::AddFunction(std::optional<uint32_t> caller, std::string_view name,
                               bool is_helper) {
  return Intern({.parent = caller, .function = &symbols_.ShortName(name)}, is_helper);
}

uint32_t CallTree::Intern(Node node, bool is_helper) {
  const Location location = node.location.value_or(Location{});
  const auto [entry, is_new] = index_.try_emplace(
      std::tuple(node.parent.value_or(UINT32_MAX), node.function, location.file, location.line),
      nodes_.size());
  const uint32_t index = entry->second;
  if (!is_new) return index;

  node.leaf = index;
  if (node.parent) {
    const Node& parent = nodes_[*node.parent];
    if (is_helper) node.leaf = parent.leaf;
    node.user = parent.user;
    node.package = parent.package;
    node.outer = parent.outer;
  }
  if (node.location) {
    files_.AddFunction(location.file, *node.function);
    if (files_.is_user_code(location.file)) node.user = index;
    const Location outer = node.outer ? nodes_[*node.outer].location.value_or(location) : location;
    if (files_.InSamePackage(location.file, outer.file)) node.package = index;
    if (!node.outer) node.outer = index;
  }
  nodes_.push_back(node);
  return index;
}

const CallTree::Node& CallTree::LineOf(uint32_t node, InlineView view) const {
  const Node& own = nodes_[node];
  if (view == InlineView::kUser) return nodes_[own.user.value_or(own.package.value_or(own.leaf))];
  if (view == InlineView::kOuter) return nodes_[own.outer.value_or(own.leaf)];
  return nodes_[own.leaf];
}

}  // namespace warpline::attribution
