#include "sampling/sources/texts/cubin_origin.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/log.h"
#include "sampling/sources/texts/cuda_strings.h"
#include "sampling/sources/texts/line_cache.h"
#include "sampling/sources/texts/regular_file.h"
#include "symbolize/source_fit.h"

namespace warpline::sampling {
namespace {

// A cell can have a name such as <ipython-input-1-0a1b>.
bool IsPythonFile(const symbolize::File& file) {
  return file.path.ends_with(".py") || file.path.ends_with('>');
}

// A file's text as linecache holds it.
std::string AsPythonReads(const std::string& bytes) {
  std::string text =
      absl::StrReplaceAll(absl::StripPrefix(bytes, "\xef\xbb\xbf"), {{"\r\n", "\n"}});
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace

CubinOrigin::CubinOrigin(std::string_view cubin, bool wants_text) : id_(ImageId::Of(cubin)) {
  for (symbolize::SourceOutline& outline : symbolize::OutlineSources(cubin)) {
    const bool is_python = IsPythonFile(outline.file);
    // Numba mangles its kernels' names, and Triton does not.
    if (is_python && outline.kernels.size() == 1 && !outline.kernels[0].name.starts_with("_Z")) {
      triton_name_ = outline.kernels[0].name;
      triton_file_ = outline.file.path;
    }
    // Headers and installed packages are still on disk when the recording is finished.
    const bool may_vanish = (is_python || !outline.kernels.empty()) &&
                            !absl::StrContains(outline.file.path, "-packages/");
    if (wants_text && may_vanish) texts_.push_back({std::move(outline)});
  }
}

void CubinOrigin::Search(const CubinUse& use) {
  for (Text& text : texts_) {
    if (!text.found) SearchDisk(text);
  }
  const bool lacks_text =
      std::ranges::any_of(texts_, [](const Text& text) { return !text.found || text.is_inferred; });
  const bool lacks_triton = !triton_name_.empty() && triton_parameters_.empty();
  if (!use.python || (!lacks_text && !lacks_triton)) return;

  PythonHeap heap(*use.python);
  const std::vector<PythonHeap::Object> stack = heap.Stack(use.python_thread);
  const std::optional<TritonKernel> triton = TritonKernel::Find(heap, stack, id_);
  for (Text& text : texts_) {
    IsPythonFile(text.outline.file) ? SearchPython(heap, triton, text)
                                    : SearchStrings(heap, stack, use.function, text);
  }
  if (triton && lacks_triton) {
    triton_parameters_ = triton->Parameters();
    triton_build_ = ReadTritonBuild(triton->CubinPath(), id_);
  }
}

void CubinOrigin::SearchDisk(Text& text) {
  const symbolize::File& file = text.outline.file;
  const bool is_python = IsPythonFile(file);
  // The assembler cannot find a file whose path is not ASCII, and so gives it no time. Any other
  // path without a time was made up for text in memory.
  const bool has_no_time = file.mtime == 0 && !std::ranges::all_of(file.path, absl::ascii_isascii);
  if (!file.path.ends_with(is_python ? ".py" : ".cu") || (file.mtime == 0 && !has_no_time)) return;
  std::optional<RegularFile> read = ReadRegularFile(file.path);
  if (!read) return;
  const bool as_built = read->mtime == file.mtime && read->bytes.size() == file.size;
  const bool fits = is_python ? symbolize::FitsAsPython(text.outline, read->bytes)
                              : as_built || symbolize::FitsAsCuda(text.outline, read->bytes);
  if (fits && (as_built || has_no_time)) text.found = std::move(read->bytes);
}

void CubinOrigin::SearchPython(PythonHeap& heap, const std::optional<TritonKernel>& triton,
                               Text& text) {
  std::optional<std::string> cached;
  if (triton && !text.outline.kernels.empty()) cached = triton->SourceText();
  if (!cached && !text.found) cached = CachedText(heap, text.outline.file);
  if (!cached || !symbolize::FitsAsPython(text.outline, *cached)) return;
  // Triton compiles a function as it was imported, so the file may have been edited before the
  // build.
  if (!text.found || AsPythonReads(*text.found) != *cached) text.found = std::move(cached);
}

void CubinOrigin::SearchStrings(PythonHeap& heap, const std::vector<PythonHeap::Object>& stack,
                                uintptr_t function, Text& text) {
  if (text.found && !text.is_inferred) return;
  // CuPy and cuda.core write a string to a file, and delete that. CuPy adds to the text, and
  // cuda.core does not.
  const symbolize::File& file = text.outline.file;
  const bool size_is_known = file.mtime != 0 && !file.path.ends_with(".cubin.cu");
  if (function != 0 && !size_is_known) {
    if (std::optional<std::string> code = CodeOfRawKernel(heap, stack, function, text.outline)) {
      text.found = std::move(code);
      text.is_inferred = false;
    }
  }
  if (text.found) return;
  text.found = OnlyStringThatFits(heap, stack, text.outline);
  if (size_is_known && text.found && text.found->size() != file.size) text.found.reset();
  text.is_inferred = text.found.has_value();
}

void CubinOrigin::SearchCaches(TritonCaches& caches, Deadline deadline) {
  if (triton_name_.empty() || triton_build_) return;
  caches.AddBeside(triton_file_);
  triton_build_ = caches.Find(triton_name_, id_, deadline);
}

void CubinOrigin::AddTo(recording::Recording& recording, recording::CubinId id) const {
  const auto add_note = [&](const char* name, const std::string& note) {
    if (!note.empty()) recording.cubin_notes[{id, name}] = note;
  };
  std::string inferred;
  for (const Text& text : texts_) {
    const symbolize::File& file = text.outline.file;
    Log(!text.found        ? "source text not found"
        : text.is_inferred ? "source text inferred"
                           : "source text found",
        file.path);
    if (!text.found) continue;
    const recording::CubinId owner = file.mtime == 0 ? id : recording::kUnknownCubin;
    recording.sources[{file.path, file.size, file.mtime, owner}] = {*text.found};
    if (text.is_inferred) inferred += file.path + "\n";
  }
  if (!triton_name_.empty() && !triton_build_) Log("not in Triton's cache", triton_name_);
  const TritonBuild build = triton_build_.value_or(TritonBuild{});
  add_note(recording::note::kInferredSources, inferred);
  add_note(recording::note::kInlining, build.inlining);
  add_note(recording::note::kSettings, triton_parameters_ + build.options);
}

}  // namespace warpline::sampling
