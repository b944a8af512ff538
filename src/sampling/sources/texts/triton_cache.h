// Triton's cache has a folder for each compiled kernel, with NAME.cubin, NAME.ptx, NAME.source (its
// first IR) and NAME.json (its options).

#ifndef WARPLINE_SAMPLING_SOURCES_TEXTS_TRITON_CACHE_H_
#define WARPLINE_SAMPLING_SOURCES_TEXTS_TRITON_CACHE_H_

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "sampling/sources/texts/image_id.h"

namespace warpline::sampling {

struct TritonBuild {
  std::string inlining;  // As symbolize::DescribeInlining gives it.
  std::string options;   // Lines such as "warps=4".
};

// What the files beside the cubin at `path` say, if that is the cubin `id`.
std::optional<TritonBuild> ReadTritonBuild(std::filesystem::path path, ImageId id);

// Where the environment says that the cache is. torch.compile changes that as the program runs.
// Call it on a thread of the program's, since a thread of ours could meet that thread's setenv.
std::filesystem::path TritonCacheFolder();

// Finds cubins in caches. For use by one thread.
class TritonCaches {
 public:
  // The cache that was added last is searched first.
  void Add(const std::filesystem::path& cache);
  // Adds the caches that torch.compile keeps beside `source`, if that is one of its generated
  // files.
  void AddBeside(const std::string& source);

  // Each kernel's folder is listed only once, so a search that the deadline cuts short still brings
  // the next one further.
  std::optional<TritonBuild> Find(const std::string& kernel, ImageId id, Deadline deadline);

 private:
  std::optional<TritonBuild> FindAmongListed(const std::string& file_name, ImageId id) const;
  // Returns whether the folder has a cubin of this name.
  bool List(const std::filesystem::path& folder, const std::string& file_name);

  std::vector<std::filesystem::path> caches_;
  std::set<std::string> listed_;
  std::map<std::string, std::vector<std::filesystem::path>> cubins_by_name_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TEXTS_TRITON_CACHE_H_
