#include "api/callers/inductor.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "attribution/callers/frame_roles.h"
#include "re2/re2.h"

namespace warpline::api {
namespace {

using recording::HostFrame;

re2::StringPiece Piece(std::string_view text) { return {text.data(), text.size()}; }

absl::string_view Stripped(std::string_view text) {
  return absl::StripAsciiWhitespace({text.data(), text.size()});
}

// The operators of a comment such as "# ... Source Nodes: [h], Original ATen: [aten.t, aten.mm]".
std::optional<std::string> OperatorsIn(std::string_view line) {
  static const LazyRE2 kComment = {R"(^\s*# .*Source Nodes: .*Original ATen: \[(.*)\])",
                                   RE2::Latin1};
  std::string operators;
  return RE2::PartialMatch(Piece(line), *kComment, &operators) ? std::optional(operators)
                                                               : std::nullopt;
}

// The last of a comment's source nodes, without the number that tells layers apart.
std::string LastSourceNode(std::string_view comment) {
  static const LazyRE2 kLast = {R"((\w+?)(?:_\d+)?\], Original ATen)", RE2::Latin1};
  std::string name;
  RE2::PartialMatch(Piece(comment), *kLast, &name);
  return name;
}

struct FragmentNode {
  std::string name;
  std::string op;  // Such as "aten.mul".
};

// A fragment can hold far more than its kernel does: all that feeds the library's call which takes
// the kernel's result. This gives the nodes that compute something from the kernel's own inputs.
// `types` are those of the whole graph's nodes.
std::vector<FragmentNode> WorkingNodes(std::span<const std::string> fragment,
                                       const std::map<std::string, std::string>& types,
                                       bool is_template) {
  static const LazyRE2 kInput = {R"re(# +%(\w+) : Tensor "([^"]*)" = PlaceHolder.*)re",
                                 RE2::Latin1};
  static const LazyRE2 kNode = {
      R"(# +%(\w+) :.*call_function\[target=(?:torch\.ops\.(\w+\.\w+))?(.*))", RE2::Latin1};
  static const LazyRE2 kUse = {R"(%(\w+))", RE2::Latin1};
  static const LazyRE2 kView = {
      R"(aten\.(view|reshape|_unsafe_view|expand|permute|slice|select|squeeze|unsqueeze|alias)|)"};
  static const LazyRE2 kOfLibrary = {R"(aten\.((add|b|badd)?b?mm|convolution\w*|_scaled_\w+))"};
  std::set<std::string> reached;
  std::set<std::string> types_of_buffers;  // An input that was changed in place has no node's name.
  std::set<std::string> defined;
  std::vector<FragmentNode> working;
  for (const std::string& line : fragment) {
    FragmentNode node;
    std::string rest;
    if (RE2::FullMatch(line, *kInput, &node.name, &rest)) {
      reached.insert(node.name);
      if (node.name.starts_with("buf")) types_of_buffers.insert(rest);
    }
    if (!RE2::FullMatch(line, *kNode, &node.name, &node.op, &rest)) continue;
    defined.insert(node.name);
    bool uses_input = reached.empty();
    re2::StringPiece uses = rest;
    for (std::string used; RE2::FindAndConsume(&uses, *kUse, &used);) {
      const auto type = types.find(used);
      uses_input |= reached.contains(used) || (!defined.contains(used) && type != types.end() &&
                                               types_of_buffers.contains(type->second));
    }
    if (!uses_input || (!is_template && RE2::FullMatch(node.op, *kOfLibrary))) continue;
    if (!reached.empty()) reached.insert(node.name);
    if (!RE2::FullMatch(node.op, *kView)) working.push_back(std::move(node));
  }
  return working;
}

std::vector<std::string> InputsIn(std::string_view code) {
  static const LazyRE2 kInput = {R"(\b(arg\d+_\d+|primals_\d+)\b)", RE2::Latin1};
  std::vector<std::string> inputs;
  re2::StringPiece rest = Piece(code);
  for (std::string name; RE2::FindAndConsume(&rest, *kInput, &name);) inputs.push_back(name);
  return inputs;
}

// The entry of Inductor's cache of graphs that belongs to a generated file. It begins with that
// file's name.
std::string CacheEntryOf(const std::filesystem::path& generated) {
  constexpr size_t kMostEntries = 100'000;
  constexpr size_t kHeadBytes = 1024;
  constexpr size_t kMostEntryBytes = size_t{256} << 20;
  std::error_code error;
  std::filesystem::recursive_directory_iterator entry(
      generated.parent_path().parent_path() / "fxgraph", error);
  for (size_t i = 0; !error && entry != decltype(entry)() && i < kMostEntries;
       entry.increment(error), ++i) {
    if (ReadStart(entry->path(), kHeadBytes).find(generated.stem()) != std::string::npos)
      return ReadStart(entry->path(), kMostEntryBytes);
  }
  return "";
}

}  // namespace

InductorOrigins::Graph InductorOrigins::ParseGraph(std::string_view entry) {
  static const LazyRE2 kPlace = {R"( +# (?:.* )?File: (.+):(\d+) in (\S+), code: (.*))",
                                 RE2::Latin1};
  static const LazyRE2 kNode = {R"re( +(\w+)(?:: "([^"]*)")? = (?:torch\.ops\.(\w+\.\w+))?(.*))re",
                                RE2::Latin1};
  Graph graph{.places = {HostFrame{}}};
  std::map<std::pair<std::string, uint32_t>, size_t> index_of_place;
  size_t current = 0;
  for (const absl::string_view line :
       absl::StrSplit(absl::string_view(entry.data(), entry.size()), '\n')) {
    const re2::StringPiece text(line.data(), line.size());
    HostFrame place{.kind = HostFrame::Kind::kPython};
    std::string node, type, op, rest;
    if (RE2::FullMatch(text, *kPlace, &place.file, &place.line, &place.function, &place.text)) {
      current =
          index_of_place.try_emplace({place.file, place.line}, graph.places.size()).first->second;
      if (current == graph.places.size()) graph.places.push_back(std::move(place));
    } else if (line.empty()) {
      current = 0;  // An empty line ends the nodes of one place.
    } else if (graph.places.size() > 1 && RE2::FullMatch(text, *kNode, &node, &type, &op, &rest)) {
      graph.by_node.try_emplace(node, current);
      graph.types.try_emplace(node, type);
      graph.by_operator[op].insert(current);
      for (const std::string& input : InputsIn(rest)) graph.by_input[input].insert(current);
    } else if (graph.places.size() > 1 && absl::StartsWith(line, "        return ")) {
      break;
    }
  }
  return graph;
}

const InductorOrigins::Graph& InductorOrigins::GraphOf(const std::string& generated_path) {
  const auto [entry, is_new] = graphs_.try_emplace(generated_path);
  if (is_new) entry->second = ParseGraph(CacheEntryOf(generated_path));
  return entry->second;
}

// A kernel that fuses several lines is charged to the one with most of its nodes.
size_t InductorOrigins::PlaceOfFusedKernel(const Graph& graph, const TextFiles::File& file,
                                           const std::string& kernel, std::string_view comment,
                                           std::string& operators) {
  const auto end = std::ranges::find_if(file.lines, [&](const std::string& each) {
    return each.starts_with(kernel + " = async_compile.");
  });
  auto begin = end;
  while (begin != file.lines.begin() && (--begin)->starts_with('#') && !OperatorsIn(*begin)) {
  }
  // Launches share a kernel if its code is the same, and its fragment is that of the first.
  if (end == file.lines.end() || LastSourceNode(*begin) != LastSourceNode(comment)) return 0;

  std::map<size_t, int> nodes_by_place;
  std::vector<std::string> ops;
  for (const FragmentNode& node :
       WorkingNodes({begin, end}, graph.types, kernel.starts_with("triton_tem"))) {
    if (std::ranges::count(ops, node.op) == 0) ops.push_back(node.op);
    const auto found = graph.by_node.find(node.name);
    if (found != graph.by_node.end() && found->second != 0) ++nodes_by_place[found->second];
  }
  if (!ops.empty()) operators = absl::StrJoin(ops, ", ");
  if (nodes_by_place.empty()) return 0;
  return std::ranges::max_element(nodes_by_place, {}, &std::pair<const size_t, int>::second)->first;
}

// Inductor does not name the node of such a call. But often one line alone uses its operator, or
// uses that operator and the weights that it is given.
size_t InductorOrigins::PlaceOfLibraryCall(const Graph& graph, std::string_view call,
                                           const std::string& last_operator) {
  const auto found = graph.by_operator.find(last_operator);
  if (found == graph.by_operator.end()) return 0;
  Graph::Places places = found->second;
  for (const std::string& input : InputsIn(call)) {
    const auto users = graph.by_input.find(input);
    if (places.size() == 1 || users == graph.by_input.end()) continue;
    std::erase_if(places, [&](size_t place) { return !users->second.contains(place); });
  }
  return places.size() == 1 ? *places.begin() : 0;
}

// The cache outlives edits that do not change the graph, so the line may have moved.
std::optional<HostFrame> InductorOrigins::Confirmed(HostFrame place) {
  const TextFiles::File& file = files_.Get(place.file);
  const std::string code = std::exchange(place.text, "");
  const auto is_it = [&](std::string_view line) { return Stripped(line) == Stripped(code); };
  if (file.lines.empty() || is_it(file.Line(place.line))) return place;
  if (std::ranges::count_if(file.lines, is_it) != 1) return std::nullopt;
  place.line = std::ranges::find_if(file.lines, is_it) - file.lines.begin() + 1;
  return place;
}

std::vector<HostFrame> InductorOrigins::Of(const HostFrame& generated) {
  if (generated.kind != HostFrame::Kind::kPython || !attribution::IsInductorFile(generated.file))
    return {};
  static const LazyRE2 kFusedLaunch = {R"(^\s*(\w+)\.run\()", RE2::Latin1};
  static const LazyRE2 kLibraryCall = {R"(\b(extern_kernels|torch\.ops|aten)\.[\w.]+\()",
                                       RE2::Latin1};
  const TextFiles::File& file = files_.Get(generated.file);
  const std::string_view call = file.Line(generated.line);
  std::string kernel;
  if (!RE2::PartialMatch(Piece(call), *kFusedLaunch, &kernel) &&
      !RE2::PartialMatch(Piece(call), *kLibraryCall)) {
    return {};
  }
  // Only lines that prepare the launch lie between it and its comment.
  uint32_t comment = generated.line - 1;
  while (comment > 0 && !OperatorsIn(file.Line(comment)) &&
         !RE2::PartialMatch(Piece(file.Line(comment)), *kFusedLaunch) &&
         !RE2::PartialMatch(Piece(file.Line(comment)), *kLibraryCall)) {
    --comment;
  }
  std::string operators = OperatorsIn(file.Line(comment)).value_or("");
  if (operators.empty()) return {};
  // The comment of a library's call also lists what made its input. Its own operator is the last.
  if (kernel.empty()) operators.erase(0, operators.rfind(' ') + 1);

  const Graph& graph = GraphOf(generated.file);
  const size_t place = kernel.empty()
                           ? PlaceOfLibraryCall(graph, call, operators)
                           : PlaceOfFusedKernel(graph, file, kernel, file.Line(comment), operators);
  std::vector<HostFrame> frames;
  if (auto line = place != 0 ? Confirmed(graph.places[place]) : std::nullopt)
    frames.push_back(*std::move(line));
  frames.push_back({.kind = HostFrame::Kind::kOperator,
                    .function = absl::StrReplaceAll(operators, {{".", "::"}})});
  return frames;
}

}  // namespace warpline::api
