#include "attribution/source/source_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include "absl/strings/str_cat.h"
#include "attribution/source/evidence.h"
#include "attribution/source/inferred_sources.h"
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

class DiskSources {
 public:
  // `known` are the files whose text has been found so far.
  DiskSources(const AnalysisOptions& options, bool withholds, const std::vector<SourceFile>& known)
      : options_(options), withholds_(withholds), known_(known) {}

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
                     is_file_itself || HasSourceExtension(entry.key.path), file);
      if (file.state != SourceFile::Text::kMissing) return false;
    }
    if (withholds_ && (entry.is_user_code || !entry.package.empty())) return false;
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
    const bool names_function = NamesAFunction(entry, text);
    if (!same_file && !installed && !names_function) return true;
    const auto includes_it = [&](const SourceFile& other) { return Includes(other.text, path); };
    if (!installed && !named_by_user && !ShowsItselfAsSource(path, text, names_function) &&
        std::ranges::none_of(known_, includes_it)) {
      return false;
    }
    file.text = std::move(text);
    file.state =
        same_size || entry.key.size == 0 ? SourceFile::Text::kAsBuilt : SourceFile::Text::kEdited;
    return false;
  }

  const AnalysisOptions& options_;
  const bool withholds_;
  const std::vector<SourceFile>& known_;
  uint64_t budget_ = kMaxSourceBytesInAll;
};

}  // namespace

uint32_t SourceFiles::Add(recording::CubinId cubin, const symbolize::File& file) {
  const auto [known, is_new] = index_by_address_.try_emplace(&file);
  if (!is_new) return known->second;
  const recording::SourceKey key{file.path, file.size, file.mtime,
                                 file.mtime == 0 ? cubin : recording::kUnknownCubin};
  const auto [entry, is_new_key] = index_by_key_.try_emplace(key, files_.size());
  if (is_new_key) {
    files_.push_back({.key = key,
                      .is_user_code = IsUserCode(file.path),
                      .package = std::string(PackageOf(file.path))});
  }
  return known->second = entry->second;
}

void SourceFiles::Load(const recording::Recording& recording, const AnalysisOptions& options,
                       model::Analysis& analysis) const {
  const bool withholds =
      options.for_sharing && std::ranges::any_of(recording.problems, [](const auto& problem) {
        return problem.code == recording::kSourcesWithheld;
      });
  DiskSources disk(options, withholds, analysis.files);
  const std::map<recording::SourceKey, Inference> inferences = InferredSources(recording);
  std::set<std::string> inferred;
  std::set<std::string> edited;
  std::set<std::string> differing;
  std::set<std::string> missing;
  for (const Entry& entry : files_) {
    SourceFile& file = analysis.files.emplace_back();
    file.path = entry.key.path;
    file.is_user_code = entry.is_user_code;
    bool refused = false;
    const auto found = recording.sources.find(entry.key);
    const auto inference = inferences.find(entry.key);
    const bool is_inferred = inference != inferences.end();
    if (found != recording.sources.end() &&
        (!is_inferred || inference->second == Inference::kUnique)) {
      if (is_inferred) inferred.insert(file.path);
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
  warn("source_inferred", inferred, "The text of ",
       " is the one string of the program's that fits its line table. If the kernel was compiled "
       "from a variant that the program no longer holds, the two may differ within lines.",
       true);
  if (withholds) {
    warn(recording::kSourcesWithheld, missing, "The recording was made without the text of ",
         ", so this output has none either. --source-map adds it.", true);
    return;
  }
  warn("source_missing", missing, "No source text for ",
       ". Say where it is with --source-map OLD=NEW; for code compiled at run time, keep its "
       "string in a Python variable, or give it to Profiler::AddSource.",
       true);
}

}  // namespace warpline::attribution
