#include "sampling/sources/texts/triton_kernel.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sampling/sources/texts/line_cache.h"

namespace warpline::sampling {
namespace {

using Object = PythonHeap::Object;

constexpr size_t kMaxParameters = 256;

// A short string on one line, or "?".
std::string ShortText(PythonHeap& heap, Object string) {
  constexpr size_t kLongest = 64;
  const std::string text = heap.Length(string) <= kLongest ? heap.Text(string).value_or("?") : "?";
  return text.substr(0, text.find('\n'));
}

// Much as Python would print a constant.
std::string DescribeConstant(PythonHeap& heap, Object value, int levels = 2) {
  constexpr size_t kLongestTuple = 8;
  const std::string& type = heap.TypeName(value);
  if (type == "NoneType") return "None";
  if (type == "bool") return heap.Integer(value) == 1 ? "True" : "False";
  if (const auto integer = heap.Integer(value)) return absl::StrCat(*integer);
  if (const auto real = heap.Float(value)) return absl::StrCat(*real);
  if (heap.KindOf(value) == PythonHeap::Kind::kText) return ShortText(heap, value);
  if (levels == 0) return "?";
  if (heap.KindOf(value) == PythonHeap::Kind::kTuple) {
    std::vector<std::string> items;
    for (const Object item : heap.Items(value, kLongestTuple)) {
      items.push_back(DescribeConstant(heap, item, levels - 1));
    }
    return absl::StrCat("(", absl::StrJoin(items, ","), ")");
  }
  // These are where a tl.constexpr, a dtype and a jitted function keep what they stand for.
  const char* const attribute = type == "constexpr" ? "value"
                                : type == "dtype"   ? "name"
                                                    : "__name__";
  return DescribeConstant(heap, heap.Attribute(value, attribute), levels - 1);
}

// Triton keys a fact of an argument by the argument's index, in a tuple. Those of a tuple's items
// have longer keys, and are left out here.
std::map<int64_t, Object> ByArgument(PythonHeap& heap, Object dict) {
  std::map<int64_t, Object> values;
  for (const auto& [key, value] : heap.EntriesOf(dict, kMaxParameters)) {
    const std::vector<Object> path = heap.Items(key, 2);
    if (path.size() == 1) values[heap.Integer(path[0]).value_or(-1)] = value;
  }
  return values;
}

}  // namespace

std::optional<TritonKernel> TritonKernel::Find(PythonHeap& heap, const std::vector<Object>& stack,
                                               ImageId id) {
  for (const Object object : stack) {
    if (heap.TypeName(object) != "CompiledKernel") continue;
    const Object cubin = heap.Attribute(object, "kernel");
    if (heap.Length(cubin) == id.size && ImageId::Of(heap.Text(cubin).value_or("")) == id) {
      return TritonKernel(heap, object);
    }
  }
  return std::nullopt;
}

std::string TritonKernel::Parameters() const {
  PythonHeap& heap = *heap_;
  const std::map<int64_t, Object> constants =
      ByArgument(heap, heap.Attribute(source_, "constants"));
  std::map<int64_t, Object> hints = ByArgument(heap, heap.Attribute(source_, "attrs"));
  const Object signature = heap.Attribute(source_, "signature");
  const Object names = heap.Attribute(heap.Attribute(source_, "fn"), "arg_names");
  std::string lines;
  int64_t index = 0;
  for (const Object item : heap.Items(names, kMaxParameters)) {
    const std::string name = ShortText(heap, item);
    if (const auto constant = constants.find(index); constant != constants.end()) {
      absl::StrAppend(&lines, name, "=", DescribeConstant(heap, constant->second), "\n");
    } else {
      // The only hint that Triton gives is that a value is a multiple of 16.
      absl::StrAppend(&lines, name, ":", heap.Items(hints[index], 1).empty() ? "" : "aligned ",
                      DescribeConstant(heap, heap.Lookup(signature, name)), "\n");
    }
    ++index;
  }
  return lines;
}

std::string TritonKernel::CubinPath() const {
  for (const auto& [name, value] : heap_->EntriesOf(heap_->Attribute(kernel_, "metadata_group"))) {
    if (std::string path = heap_->Text(value).value_or(""); path.ends_with(".cubin")) return path;
  }
  return "";
}

std::optional<std::string> TritonKernel::SourceText() const {
  PythonHeap& heap = *heap_;
  const Object jitted = heap.Attribute(source_, "fn");
  std::optional<std::string> text = CachedTextAround(heap, heap.Attribute(jitted, "fn"));
  const std::optional<std::string> compiled = JoinLines(heap, heap.Attribute(jitted, "raw_src"));
  if (!text || !compiled) return std::nullopt;
  // The file may have been edited and read again since, so the function must still be in its place.
  const std::optional<int64_t> line = heap.Integer(heap.Attribute(jitted, "starting_line_number"));
  size_t start = 0;
  for (int64_t skipped = 1; skipped < line.value_or(0) && start < text->size(); ++skipped) {
    start = text->find('\n', start) + 1;
  }
  return line && text->compare(start, compiled->size(), *compiled) == 0 ? text : std::nullopt;
}

}  // namespace warpline::sampling
