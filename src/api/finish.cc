#include "api/finish.h"

#include <map>
#include <set>
#include <string>
#include <utility>

#include "api/callers/finish_callers.h"
#include "api/embed_sources.h"
#include "symbolize/cubin.h"
#include "symbolize/trim.h"

namespace warpline::api {
namespace {

// The functions that the recording says anything about, by cubin.
std::map<recording::CubinId, std::set<std::string>> FunctionsInUse(
    const recording::Recording& recording) {
  std::map<recording::CubinId, std::set<std::string>> used;
  const auto add_keys = [&used](const auto& by_function) {
    for (const auto& entry : by_function) used[entry.first.cubin].insert(entry.first.name);
  };
  for (const auto& [key, samples] : recording.samples) {
    used[key.function.cubin].insert(key.function.name);
  }
  add_keys(recording.uncounted);
  for (const auto& [key, launch] : recording.counts) {
    used[key.kernel.cubin].insert(key.kernel.name);
    add_keys(launch.functions);
    add_keys(launch.unknown);
  }
  for (const auto& [id, process] : recording.processes) {
    for (const auto& [ordinal, gpu] : process.gpus) {
      add_keys(gpu.busy);
      add_keys(gpu.launches);
    }
  }
  return used;
}

}  // namespace

void WithholdSources(recording::Recording& recording) {
  recording.problems.insert({recording::kSourcesWithheld, "The user kept source text out."});
}

void Finish(recording::Recording& recording, const FinishOptions& options) {
  FinishCallers(options, recording);
  const auto used = FunctionsInUse(recording);
  std::erase_if(recording.cubins, [&](const auto& entry) { return !used.contains(entry.first); });
  std::erase_if(recording.cubin_notes,
                [&](const auto& entry) { return !used.contains(entry.first.cubin); });
  std::erase_if(recording.sources, [&](const auto& entry) {
    const recording::CubinId owner = entry.first.cubin;
    return options.sources == Sources::kWithhold ||
           (owner != recording::kUnknownCubin && !used.contains(owner));
  });

  CubinsWithLines with_lines;
  for (auto& [id, image] : recording.cubins) {
    auto cubin = symbolize::Cubin::Open(image);
    if (!cubin.ok()) continue;  // It stays whole: a later release may be able to read it.
    if ((*cubin)->has_lines()) {
      with_lines.emplace(id, *std::move(cubin));
    } else {
      image = symbolize::Trim(image, used.at(id));
    }
  }
  EmbedSources(with_lines, options, recording);
  if (options.sources == Sources::kWithhold) {
    WithholdSources(recording);
  } else if (options.sources != Sources::kLeaveAsIs) {
    std::erase_if(recording.problems,
                  [](const auto& problem) { return problem.code == recording::kSourcesWithheld; });
  }
}

}  // namespace warpline::api
