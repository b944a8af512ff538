#include "sampling/sources/texts/line_cache.h"

#include <cmath>
#include <filesystem>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "re2/re2.h"

namespace warpline::sampling {
namespace {

using Object = PythonHeap::Object;

// An entry is a tuple of these.
enum Field : uint8_t { kFileSize, kFileTime, kFileLines, kFullName, kFieldCount };

PythonHeap::Entries CacheEntries(PythonHeap& heap) {
  return heap.EntriesOf(heap.Attribute(heap.Module("linecache"), "cache"));
}

// Every string that is given to `exec` has the first name, and every line of input the second.
bool IsSharedName(const std::string& name) { return name == "<string>" || name == "<stdin>"; }

// The fields of the one entry for whose name `accepts` is true, or none.
template <typename Predicate>
std::vector<Object> FindEntry(PythonHeap& heap, const Predicate& accepts) {
  std::vector<Object> found;
  for (const auto& [key, entry] : CacheEntries(heap)) {
    const std::optional<std::string> name = heap.Text(key);
    if (!name || !accepts(*name)) continue;
    if (!found.empty()) return {};
    found = heap.Items(entry, kFieldCount + 1);
  }
  if (found.size() != kFieldCount) found.clear();
  return found;
}

// ipykernel names a cell by the hash of its text, in a folder that has the process's id. A cubin
// from a compiler's cache can have the folder of an earlier process.
std::string HashOfCell(const std::string& path) {
  static const LazyRE2 kCell{R"(/ipykernel_\d+/(\d+)\.py$)", RE2::Latin1};
  std::string hash;
  RE2::PartialMatch(path, *kCell, &hash);
  return hash;
}

}  // namespace

std::optional<std::string> JoinLines(PythonHeap& heap, Object lines) {
  std::string text;
  for (const Object item : heap.Items(lines)) {
    const std::optional<std::string> line = heap.Text(item);
    if (!line || text.size() > PythonHeap::kMaxTextBytes) return std::nullopt;
    text += *line;
    if (!line->ends_with('\n')) text += '\n';
  }
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string> CachedText(PythonHeap& heap, const symbolize::File& file) {
  const std::string own_name = std::filesystem::path(file.path).filename();
  if (IsSharedName(own_name)) return std::nullopt;
  std::vector<Object> entry = FindEntry(heap, [&](const std::string& name) {
    // Numba puts the working folder before a name such as <ipython-input-1-0a1b>.
    return name.starts_with('<') ? name == own_name
                                 : std::filesystem::path(name).lexically_normal() == file.path;
  });
  if (const std::string hash = HashOfCell(file.path); entry.empty() && !hash.empty()) {
    entry = FindEntry(heap, [&](const std::string& name) { return HashOfCell(name) == hash; });
  }
  if (entry.empty()) return std::nullopt;
  const bool is_same_file =
      heap.Integer(entry[kFileSize]) == static_cast<int64_t>(file.size) &&
      std::floor(heap.Float(entry[kFileTime]).value_or(0)) == static_cast<double>(file.mtime);
  return file.mtime == 0 || is_same_file ? JoinLines(heap, entry[kFileLines]) : std::nullopt;
}

std::optional<std::string> CachedTextAround(PythonHeap& heap, Object function) {
  const std::optional<std::string> path = heap.Text(heap.FileNameOf(heap.CodeOf(function)));
  const std::vector<Object> entry =
      FindEntry(heap, [&](const std::string& name) { return name == path; });
  return entry.empty() ? std::nullopt : JoinLines(heap, entry[kFileLines]);
}

void AddLinesOfCells(PythonHeap& heap, std::map<recording::FrameId, recording::HostFrame>& frames) {
  constexpr size_t kLongestCall = 500;  // A longer line is more likely to be data.
  std::map<std::string, std::vector<recording::HostFrame*>> by_file;
  for (auto& [id, frame] : frames) {
    if (frame.kind == recording::HostFrame::Kind::kPython && frame.line != 0 &&
        !IsSharedName(frame.file) && !absl::StrContains(frame.file, "-packages/")) {
      by_file[frame.file].push_back(&frame);
    }
  }
  if (by_file.empty()) return;
  for (const auto& [key, value] : CacheEntries(heap)) {
    const auto named = by_file.find(heap.Text(key).value_or(""));
    if (named == by_file.end()) continue;
    const std::vector<Object> entry = heap.Items(value, kFieldCount + 1);
    if (entry.size() != kFieldCount) continue;
    // Text that is no file has no time, except that older releases of IPython give a cell one.
    const bool is_cell =
        !HashOfCell(named->first).empty() || absl::StrContains(named->first, "ipython-input-");
    if (!is_cell && heap.TypeName(entry[kFileTime]) != "NoneType") continue;
    const std::vector<Object> lines = heap.Items(entry[kFileLines]);
    for (recording::HostFrame* frame : named->second) {
      if (frame->line > lines.size() || heap.Length(lines[frame->line - 1]) > kLongestCall)
        continue;
      frame->text = heap.Text(lines[frame->line - 1]).value_or("");
      absl::StripTrailingAsciiWhitespace(&frame->text);
    }
  }
}

}  // namespace warpline::sampling
