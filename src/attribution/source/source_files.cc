#include "attribution/source/source_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "attribution/source/user_code.h"
#include "attribution/warnings.h"

namespace warpline::attribution {
namespace {

namespace fs = std::filesystem;

// The part of `path` below `folder`, if it is in it.
std::optional<fs::path> Below(const fs::path& folder, const fs::path& path) {
  const fs::path rest = path.lexically_relative(folder.lexically_normal());
  if (rest.empty() || *rest.begin() == "..") return std::nullopt;
  return rest;
}

// Whether `text` names one of the functions that the cubin places in the file.
bool NamesAFunction(const SourceFiles::Entry& file, const std::string& text) {
  return std::any_of(file.functions.begin(), file.functions.end(),
                     [&](const std::string* name) { return NamesFunction(text, *name); });
}

bool HasSourceExtension(const fs::path& path) {
  static constexpr std::array<std::string_view, 19> kExtensions{
      ".c",   ".cc",  ".cpp", ".cu",  ".cuf", ".cuh", ".cxx", ".f90", ".h",  ".hh",
      ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".jl",  ".py",  ".rs",  ".tpp"};
  return std::find(kExtensions.begin(), kExtensions.end(),
                   absl::AsciiStrToLower(path.extension().string())) != kExtensions.end();
}

class DiskSources {
 public:
  explicit DiskSources(const AnalysisOptions& options) : options_(options) {}

  // Fills in the text of `file` if it can. Returns true if a file of that name exists but was
  // refused, because it may not be the one that was compiled.
  bool Read(const SourceFiles::Entry& entry, SourceFile& file) {
    const fs::path path = fs::path(entry.key.path).lexically_normal();
    bool refused = false;
    for (const auto& [from, to] : options_.source_map) {
      const std::optional<fs::path> rest = Below(from, path);
      if (!rest) continue;
      const bool is_file_itself = *rest == ".";
      refused |= Try(entry, is_file_itself ? fs::path(to) : to / *rest,
                     is_file_itself || HasSourceExtension(path), file);
      if (file.state != SourceFile::Text::kMissing) return false;
    }
    // Text that never was a file has only a made-up path.
    if (entry.key.mtime != 0 && path.is_absolute()) refused |= Try(entry, path, false, file);
    return refused && file.state == SourceFile::Text::kMissing;
  }

 private:
  bool Try(const SourceFiles::Entry& entry, const fs::path& path, bool named_by_user,
           SourceFile& file) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    const auto size = static_cast<uint64_t>(status.st_size);
    if (size == 0 || size > std::min(kMaxSourceFileBytes, budget_)) return false;
    const bool same_size = size == entry.key.size;
    const bool same_file = same_size && static_cast<uint64_t>(status.st_mtime) == entry.key.mtime;
    // Installing gives a header a new time, and there is nothing private about the toolkit's.
    const bool installed = same_size && path.string().starts_with("/usr/") && !entry.is_user_code;
    if (!same_file && !installed && !named_by_user) return true;

    std::string text(size, '\0');
    if (!std::ifstream(path, std::ios::binary).read(text.data(), status.st_size)) return false;
    budget_ -= size;
    if (!same_file && !installed && !NamesAFunction(entry, text)) return true;
    file.text = std::move(text);
    file.state =
        same_size || entry.key.size == 0 ? SourceFile::Text::kAsBuilt : SourceFile::Text::kEdited;
    return false;
  }

  const AnalysisOptions& options_;
  uint64_t budget_ = kMaxSourceBytesInAll;
};

}  // namespace

bool NamesFunction(const std::string& text, std::string_view short_name) {
  std::string_view word = short_name.substr(0, short_name.find_first_of("<("));
  if (const size_t scope = word.rfind(':'); scope != word.npos) word.remove_prefix(scope + 1);
  if (word.empty()) return false;
  const auto is_letter = [&](size_t at) {
    return at < text.size() && (absl::ascii_isalnum(text[at]) || text[at] == '_');
  };
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + word.size())) {
    if ((at == 0 || !is_letter(at - 1)) && !is_letter(at + word.size())) return true;
  }
  return false;
}

uint32_t SourceFiles::Add(recording::CubinId cubin, const symbolize::File& file) {
  const auto [known, is_new] = index_by_address_.try_emplace(&file);
  if (!is_new) return known->second;
  const recording::SourceKey key{file.path, file.size, file.mtime,
                                 file.mtime == 0 ? cubin : recording::kUnknownCubin};
  const auto [entry, is_new_key] = index_by_key_.try_emplace(key, files_.size());
  if (is_new_key) files_.push_back({.key = key, .is_user_code = IsUserCode(file.path)});
  return known->second = entry->second;
}

void SourceFiles::Load(const recording::Recording& recording, const AnalysisOptions& options,
                       model::Analysis& analysis) const {
  DiskSources disk(options);
  std::set<std::string> edited;
  std::set<std::string> differing;
  std::set<std::string> missing;
  for (const Entry& entry : files_) {
    SourceFile& file = analysis.files.emplace_back();
    file.path = entry.key.path;
    file.is_user_code = entry.is_user_code;
    bool refused = false;
    if (const auto found = recording.sources.find(entry.key); found != recording.sources.end()) {
      file.text = found->second.text;
      file.state = found->second.edited ? SourceFile::Text::kEdited : SourceFile::Text::kAsBuilt;
    } else {
      refused = disk.Read(entry, file);
    }
    if (file.state == SourceFile::Text::kEdited) edited.insert(file.path);
    if (file.state == SourceFile::Text::kMissing && file.is_user_code) {
      (refused ? differing : missing).insert(file.path);
    }
  }

  const auto warn = [&](const char* code, const std::set<std::string>& paths, const char* before,
                        const char* after, bool is_note) {
    if (paths.empty()) return;
    analysis.warnings.push_back(
        {code, absl::StrCat(before, ListSome({paths.begin(), paths.end()}), after), is_note});
  };
  warn("source_edited", edited,
       "Edited since the build, so the text may not match its line: ", ". Build and profile again.",
       false);
  warn(
      "source_differs", differing,
      "Not shown, because the file on this machine was edited since the build or is another: ",
      ". If it is the right one, name its folder with --source-map OLD=NEW (both may be the same).",
      true);
  warn("source_missing", missing, "No source text for ",
       ". Say where it is with --source-map OLD=NEW; for code compiled at run time, give its text "
       "to Profiler::AddSource.",
       true);
}

}  // namespace warpline::attribution
