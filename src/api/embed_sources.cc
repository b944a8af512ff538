#include "api/embed_sources.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "attribution/source/evidence.h"
#include "attribution/source/kernel_packages.h"
#include "attribution/source/source_files.h"
#include "attribution/source/user_code.h"
#include "symbolize/names.h"

namespace warpline::api {
namespace {

// One file of one cubin's line table.
class NamedFile {
 public:
  NamedFile(const symbolize::Cubin& cubin, uint32_t index) : cubin_(cubin), index_(index) {}

  const symbolize::Cubin& cubin() const { return cubin_; }
  const symbolize::File& file() const { return cubin_.files()[index_]; }

  // Whether `text` names a function that has code in this file.
  bool CouldBe(const std::string& text) const {
    std::set<std::string_view> functions;
    for (const symbolize::Function& function : cubin_.functions()) {
      for (uint32_t pc = 0; pc < function.code.size(); pc += symbolize::kInstructionBytes) {
        for (const symbolize::Frame& frame : cubin_.Frames(function, pc)) {
          if (frame.file == index_) functions.insert(frame.function);
        }
      }
    }
    return std::any_of(functions.begin(), functions.end(), [&](std::string_view mangled) {
      return attribution::NamesFunction(text, symbolize::ShortName(mangled));
    });
  }

 private:
  const symbolize::Cubin& cubin_;
  uint32_t index_;
};

// NVRTC puts the working folder before the name that it was given.
bool GoesByName(const std::string& path, const SourceText& source) {
  std::string name = std::filesystem::path(source.name.empty() ? "default_program" : source.name)
                         .lexically_normal();
  while (name.starts_with("../")) name.erase(0, 3);
  return path == name || path.ends_with("/" + name);
}

// `shared` says that other cubins have a file of the same path.
const std::string* GivenText(const NamedFile& named, bool shared,
                             const std::vector<SourceText>& texts) {
  using Candidates = std::map<std::string_view, const std::string*>;  // Equal texts are one.
  Candidates by_kernel;
  Candidates by_name;
  for (const SourceText& source : texts) {
    if (!GoesByName(named.file().path, source)) continue;
    if (source.kernel.empty()) {
      by_name.emplace(source.text, &source.text);
    } else if (named.cubin().FindFunction(source.kernel) != nullptr) {
      by_kernel.emplace(source.text, &source.text);
    }
  }
  if (by_kernel.empty() && (shared || by_name.size() > 1)) {
    std::erase_if(by_name, [&](const auto& entry) { return !named.CouldBe(*entry.second); });
  }
  const Candidates& candidates = by_kernel.empty() ? by_name : by_kernel;
  return candidates.size() == 1 ? candidates.begin()->second : nullptr;
}

// `embedded` are the sources so far, which may vouch for this one by including it.
std::optional<recording::Source> FromDisk(
    const NamedFile& named, const FinishOptions& options,
    const std::map<recording::SourceKey, recording::Source>& embedded) {
  const symbolize::File& file = named.file();
  // With no time, the path was most likely made up for text in memory. But Python's compilers name
  // real files, and the assembler cannot find a file whose path is not ASCII.
  const bool is_ascii = std::all_of(file.path.begin(), file.path.end(), absl::ascii_isascii);
  if (file.mtime == 0 && is_ascii && !file.path.ends_with(".py")) return std::nullopt;
  struct stat status {};
  if (stat(file.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto size = static_cast<uint64_t>(status.st_size);
  if (size == 0 || size > attribution::kMaxSourceFileBytes) return std::nullopt;

  std::string text(size, '\0');
  if (!std::ifstream(file.path, std::ios::binary).read(text.data(), status.st_size)) {
    return std::nullopt;
  }
  if (size == file.size && static_cast<uint64_t>(status.st_mtime) == file.mtime) {
    const auto includes_it = [&](const auto& other) {
      return attribution::Includes(other.second.text, file.path);
    };
    // The first test spares most files the slow search for their functions.
    const bool is_source =
        attribution::IsGpuCode(file.path, text) ||
        attribution::ShowsItselfAsSource(file.path, text, named.CouldBe(text)) ||
        (options.sources == Sources::kEmbed && std::ranges::any_of(embedded, includes_it));
    if (!is_source) return std::nullopt;
    return recording::Source{std::move(text)};
  }
  const bool is_source =
      attribution::IsGpuCode(file.path, text) ||
      (options.sources == Sources::kEmbed && attribution::HasSourceExtension(file.path));
  if (!is_source || text.find('\0') != std::string::npos || !named.CouldBe(text))
    return std::nullopt;
  const bool edited = file.mtime != 0 || (options.started && status.st_mtime > *options.started);
  return recording::Source{std::move(text), edited};
}

}  // namespace

void EmbedSources(const CubinsWithLines& cubins, const FinishOptions& options,
                  recording::Recording& recording) {
  std::map<std::string_view, size_t> uses_of_path;
  for (const auto& [id, cubin] : cubins) {
    for (const symbolize::File& file : cubin->files()) ++uses_of_path[file.path];
  }
  if (options.sources ==
      Sources::kEmbed) {  // The kernels of some may have run outside the profile.
    std::erase_if(recording.sources,
                  [&](const auto& entry) { return !uses_of_path.contains(entry.first.path); });
  }
  const bool from_disk =
      options.sources == Sources::kEmbed || options.sources == Sources::kEmbedForStranger;
  const auto embed = [&](const NamedFile& named, const recording::SourceKey& key) {
    std::optional<recording::Source> source = FromDisk(named, options, recording.sources);
    if (!source) return false;
    recording.sources[key] = *std::move(source);
    return true;
  };
  std::vector<std::pair<NamedFile, recording::SourceKey>> refused;
  for (const auto& [id, cubin] : cubins) {
    const std::set<std::string_view> packages = attribution::PackagesOfKernels(*cubin);
    for (uint32_t index = 0; index < cubin->files().size(); ++index) {
      const NamedFile named(*cubin, index);
      const symbolize::File& file = named.file();
      const recording::SourceKey key{file.path, file.size, file.mtime,
                                     file.mtime == 0 ? id : recording::kUnknownCubin};
      const bool belongs = attribution::IsUserCode(file.path) ||
                           packages.contains(attribution::PackageOf(file.path));
      if (const std::string* text = GivenText(named, uses_of_path[file.path] > 1, options.texts)) {
        recording.sources[key] = {*text};
        recording.cubin_notes.erase({id, recording::note::kInferredSources});
      } else if (options.sources == Sources::kEmbed && !belongs && file.mtime != 0) {
        recording.sources.erase(
            key);  // The collector cannot tell a library's file from the user's.
      } else if (from_disk && belongs && !recording.sources.contains(key)) {
        if (!embed(named, key)) refused.emplace_back(named, key);
      }
    }
  }
  // The file that includes one of these may have come after it.
  for (const auto& [named, key] : refused) embed(named, key);
}

}  // namespace warpline::api
