#ifndef WARPLINE_ATTRIBUTION_SOURCE_SOURCE_FILES_H_
#define WARPLINE_ATTRIBUTION_SOURCE_SOURCE_FILES_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "attribution/model/analysis.h"
#include "recording/recording.h"
#include "symbolize/cubin.h"
#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::attribution {

// These limit what is read from disk: the size of one file, and that of all files together.
inline constexpr uint64_t kMaxSourceFileBytes = uint64_t{16} << 20;
inline constexpr uint64_t kMaxSourceBytesInAll = uint64_t{256} << 20;

// Numbers the files that lines refer to, and finds their text.
//
// Text comes from the recording if it is there. A recording may be hostile, and reports get passed
// on, so naming a path is not enough to have it read: the file must also have the size and time
// that the cubin gives, or lie in a folder that the user named with a source map. Either way, its
// text must show that it is source (see evidence.h).
class SourceFiles {
 public:
  // The index in Analysis::files of one of a cubin's files.
  uint32_t Add(recording::CubinId cubin, const symbolize::File& file);
  // Notes that a function, by its short name, has code in a file. `name` must outlive this.
  void AddFunction(uint32_t file, const std::string& name) { files_[file].functions.insert(&name); }
  bool is_user_code(uint32_t file) const { return files_[file].is_user_code; }
  // Whether both files are in one installed package, as PackageOf judges that.
  bool InSamePackage(uint32_t a, uint32_t b) const {
    return !files_[a].package.empty() && files_[a].package == files_[b].package;
  }

  // Fills in analysis.files, and warns of what is edited or missing.
  void Load(const recording::Recording& recording, const AnalysisOptions& options,
            model::Analysis& analysis) const;

  struct Entry {
    recording::SourceKey key;
    bool is_user_code = false;
    std::string package;
    std::set<const std::string*> functions;
  };

 private:
  std::vector<Entry> files_;
  std::map<recording::SourceKey, uint32_t> index_by_key_;
  absl::flat_hash_map<const symbolize::File*, uint32_t> index_by_address_;
};

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_SOURCE_SOURCE_FILES_H_
