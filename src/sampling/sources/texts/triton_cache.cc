#include "sampling/sources/texts/triton_cache.h"

#include <cstdlib>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "sampling/sources/texts/regular_file.h"
#include "symbolize/triton_inlining.h"

namespace warpline::sampling {
namespace {

std::string OptionsIn(const std::string& json) {
  std::string options;
  for (const auto& [key, shown] :
       {std::pair("num_warps", "warps"), std::pair("num_stages", "stages"),
        std::pair("num_ctas", "ctas"), std::pair("maxnreg", "maxnreg")}) {
    std::string value;
    if (RE2::PartialMatch(json, RE2(absl::StrCat("\"", key, R"(": (\w{1,10}))"), RE2::Latin1),
                          &value)) {
      absl::StrAppend(&options, shown, "=", value == "null" ? "None" : value, "\n");
    }
  }
  return options;
}

// Calls `visit` with each path in a folder, until it returns false. An error ends the list.
template <typename Visitor>
void ForEachIn(const std::filesystem::path& folder, const Visitor& visit) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!visit(entry->path())) return;
  }
}

}  // namespace

std::optional<TritonBuild> ReadTritonBuild(std::filesystem::path path, ImageId id) {
  const auto read = [&](const char* extension) {
    return ReadRegularFile(path.replace_extension(extension)).value_or(RegularFile{}).bytes;
  };
  std::error_code error;
  if (std::filesystem::file_size(path, error) != id.size || ImageId::Of(read(".cubin")) != id) {
    return std::nullopt;
  }
  return TritonBuild{symbolize::DescribeInlining(read(".ptx"), read(".source")),
                     OptionsIn(read(".json"))};
}

std::filesystem::path TritonCacheFolder() {
  if (const char* cache = std::getenv("TRITON_CACHE_DIR")) return cache;
  const char* home = std::getenv("TRITON_HOME");
  if (home == nullptr) home = std::getenv("HOME");
  return home != nullptr ? std::filesystem::path(home) / ".triton/cache" : "";
}

void TritonCaches::Add(const std::filesystem::path& cache) {
  std::erase(caches_, cache);
  caches_.insert(caches_.begin(), cache);
}

// Its worker processes compile into a folder for each GPU, which the program's own environment may
// never name.
void TritonCaches::AddBeside(const std::string& source) {
  static const LazyRE2 kGenerated{R"((.+)/\w\w/c\w+\.py)", RE2::Latin1};
  if (std::string folder; RE2::FullMatch(source, *kGenerated, &folder)) {
    ForEachIn(folder + "/triton", [&](const std::filesystem::path& cache) {
      Add(cache);
      return true;
    });
  }
}

std::optional<TritonBuild> TritonCaches::Find(const std::string& kernel, ImageId id,
                                              Deadline deadline) {
  constexpr size_t kLongestStem = 150;  // Triton cuts a file's name to this.
  const std::string file_name = kernel.substr(0, kLongestStem) + ".cubin";
  std::optional<TritonBuild> build = FindAmongListed(file_name, id);
  for (const std::filesystem::path& cache : caches_) {
    ForEachIn(cache, [&](const std::filesystem::path& folder) {
      if (build || Clock::now() > deadline) return false;
      if (!listed_.contains(folder) && List(folder, file_name)) {
        build = ReadTritonBuild(folder / file_name, id);
      }
      return true;
    });
  }
  return build;
}

std::optional<TritonBuild> TritonCaches::FindAmongListed(const std::string& file_name,
                                                         ImageId id) const {
  const auto named = cubins_by_name_.find(file_name);
  if (named == cubins_by_name_.end()) return std::nullopt;
  for (const std::filesystem::path& path : named->second) {
    if (std::optional<TritonBuild> build = ReadTritonBuild(path, id)) return build;
  }
  return std::nullopt;
}

// A folder without a cubin may be one that Triton is still filling, so it is listed again later.
bool TritonCaches::List(const std::filesystem::path& folder, const std::string& file_name) {
  bool has_it = false;
  ForEachIn(folder, [&](const std::filesystem::path& path) {
    if (path.extension() != ".cubin") return true;
    listed_.insert(folder);
    cubins_by_name_[path.filename()].push_back(path);
    has_it = path.filename() == file_name;
    return false;
  });
  return has_it;
}

}  // namespace warpline::sampling
