#include "sampling/sources/texts/cuda_strings.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "symbolize/source_fit.h"

namespace warpline::sampling {
namespace {

using Object = PythonHeap::Object;

bool HasSizeOf(const symbolize::SourceOutline& outline, const std::string& text) {
  return outline.file.mtime == 0 || text.size() == outline.file.size;
}

// A RawKernel has a list with a Function for each GPU, and a Function has the handle.
bool HoldsHandle(PythonHeap& heap, Object raw_kernel, uintptr_t handle) {
  constexpr size_t kMaxGpus = 64;
  for (const Object field : heap.Fields(raw_kernel)) {
    for (const Object function : heap.Items(field, kMaxGpus)) {
      if (heap.TypeName(function).ends_with(".Function") &&
          std::ranges::count(heap.Fields(function), handle) > 0) {
        return true;
      }
    }
  }
  return false;
}

// Visits objects breadth first. It stays out of the modules and functions of installed packages,
// which would use up the search.
class StringSearch {
 public:
  StringSearch(PythonHeap& heap, const symbolize::SourceOutline& outline)
      : heap_(heap), outline_(outline) {}

  std::optional<std::string> Run(const std::vector<Object>& stack) && {
    for (const Object object : stack) Queue(object);
    QueueValues(heap_.Attributes(heap_.Module("__main__"), kMaxWidth));
    for (int depth = 0; depth < kMaxDepth && fitting_.size() < 2; ++depth) {
      for (const Object object : std::exchange(next_, {})) Visit(object);
    }
    return fitting_.size() == 1 ? std::optional(*fitting_.begin()) : std::nullopt;
  }

 private:
  static constexpr size_t kMaxObjects = 10'000;
  static constexpr int kMaxDepth = 6;
  static constexpr size_t kMaxWidth = 2048;  // The items of one container.
  static constexpr size_t kMaxTextBytesInAll = size_t{32} << 20;

  void Queue(Object object) {
    if (seen_.size() < kMaxObjects && seen_.insert(object).second) next_.push_back(object);
  }

  void QueueValues(const PythonHeap::Entries& entries) {
    for (const auto& [key, value] : entries) Queue(value);
  }

  void Visit(Object object) {
    const PythonHeap::Kind kind = heap_.KindOf(object);
    if (kind == PythonHeap::Kind::kText || kind == PythonHeap::Kind::kBytes)
      return Consider(object);
    if (seen_.size() == kMaxObjects) return;
    const std::string& type = heap_.TypeName(object);
    if (type == "module" && IsInstalled(heap_.Attribute(object, "__file__"))) return;
    if (type == "function") return VisitFunction(object);
    if (type == "code") return Queue(heap_.ConstantsOf(object));
    // The fields of other structs are not followed, since they may point to managed memory.
    if (type == "cell" || type.ends_with(".RawKernel") || type.ends_with(".RawModule")) {
      for (const Object field : heap_.Fields(object)) Queue(field);
    }
    for (const Object item : heap_.Items(object, kMaxWidth)) Queue(item);
    for (const auto& [key, value] : heap_.EntriesOf(object, kMaxWidth)) {
      // A cache of kernels may have their text as its keys.
      if (heap_.KindOf(key) == PythonHeap::Kind::kTuple || MayFit(key)) Queue(key);
      Queue(value);
    }
    QueueValues(heap_.Attributes(object, kMaxWidth));
  }

  void VisitFunction(Object function) {
    if (IsInstalled(heap_.FileNameOf(heap_.CodeOf(function)))) return;
    Queue(heap_.ConstantsOf(heap_.CodeOf(function)));
    Queue(heap_.ClosureOf(function));
    Queue(heap_.GlobalsOf(function));
  }

  bool IsInstalled(Object file_name) {
    const std::optional<std::string> path = heap_.Text(file_name);
    return !path || path->starts_with("<frozen ") || absl::StrContains(*path, "/lib/python3") ||
           absl::StrContains(*path, "-packages/");
  }

  bool MayFit(Object string) {
    constexpr size_t kShortestKernel = std::string_view("__global__ void f(){}").size();
    const size_t length = heap_.Length(string);
    return length >= kShortestKernel && length <= kMaxTextBytesInAll - text_bytes_;
  }

  void Consider(Object string) {
    if (!MayFit(string)) return;
    text_bytes_ += heap_.Length(string);
    std::optional<std::string> text = heap_.Text(string);
    if (text && HasSizeOf(outline_, *text) && symbolize::FitsAsCuda(outline_, *text)) {
      fitting_.insert(*std::move(text));
    }
  }

  PythonHeap& heap_;
  const symbolize::SourceOutline& outline_;
  absl::flat_hash_set<Object> seen_;
  std::vector<Object> next_;
  size_t text_bytes_ = 0;
  std::set<std::string> fitting_;
};

}  // namespace

std::optional<std::string> CodeOfRawKernel(PythonHeap& heap, const std::vector<Object>& stack,
                                           uintptr_t function,
                                           const symbolize::SourceOutline& outline) {
  // CuPy gives this name to the program itself, and never to a header.
  const bool is_program = outline.file.path.ends_with(".cubin.cu");
  for (const Object object : stack) {
    if (!heap.TypeName(object).ends_with(".RawKernel") || !HoldsHandle(heap, object, function)) {
      continue;
    }
    // Its other strings are names. A macro can hide a kernel's name, and `__global__` too.
    for (const Object field : heap.Fields(object)) {
      std::optional<std::string> text = heap.Text(field);
      if (!text || !absl::StrContains(*text, "{") || !HasSizeOf(outline, *text)) continue;
      if (is_program ? symbolize::HasLinesOf(outline, *text)
                     : symbolize::FitsAsCuda(outline, *text)) {
        return text;
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> OnlyStringThatFits(PythonHeap& heap, const std::vector<Object>& stack,
                                              const symbolize::SourceOutline& outline) {
  return StringSearch(heap, outline).Run(stack);
}

}  // namespace warpline::sampling
