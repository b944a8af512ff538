#include "attribution/source/inferred_sources.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_split.h"
#include "symbolize/cubin_outline.h"

namespace warpline::attribution {

std::map<recording::SourceKey, Inference> InferredSources(const recording::Recording& recording) {
  std::multimap<std::string, recording::CubinId> cubins_by_path;
  for (const auto& [key, note] : recording.cubin_notes) {
    if (key.name != recording::note::kInferredSources) continue;
    for (const auto path : absl::StrSplit(note, '\n', absl::SkipEmpty())) {
      cubins_by_path.emplace(path, key.cubin);
    }
  }
  std::map<recording::SourceKey, Inference> inferred;
  // Cubins that share a text and no kernel are different instances of its templates.
  std::map<std::pair<std::string_view, std::string_view>, const recording::SourceKey*> first_claims;
  for (const auto& [key, source] : recording.sources) {
    for (auto [at, end] = cubins_by_path.equal_range(key.path); at != end; ++at) {
      const auto cubin = recording.cubins.find(at->second);
      if ((key.mtime == 0 && key.cubin != at->second) || cubin == recording.cubins.end()) continue;
      inferred.emplace(key, Inference::kUnique);
      for (const std::string_view kernel : symbolize::KernelNames(cubin->second)) {
        const recording::SourceKey* first =
            first_claims.try_emplace({kernel, source.text}, &key).first->second;
        if (first != &key) inferred[*first] = inferred[key] = Inference::kContested;
      }
    }
  }
  return inferred;
}

}  // namespace warpline::attribution
