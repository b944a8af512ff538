#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "report/caller_phrases.h"
#include "report/export/stacks.h"
#include "report/page/page_data.h"
#include "report/text.h"
#include "warpline/figures.h"

namespace warpline::report {
namespace {

// `row` is a HostLine or a RangeTime. It is written as null unless it launches one of the first
// `kernels`, which are those that the page has. The other rows thereby keep their numbers.
template <typename Row, typename WriteFields>
void WriteCallerRow(JsonWriter& json, const Results& results, const Row& row, size_t kernels,
                    const WriteFields& write_own_fields) {
  const auto is_shown = [&](const KernelShare& share) { return share.kernel < kernels; };
  if (std::ranges::none_of(row.kernels, is_shown)) return json.Null();
  json.Object([&] {
    write_own_fields();
    const KernelMix mix = MixOf(results, row.kernels);
    json.Field("time", row.time_ns);
    json.Field("total", row.total_ns);
    json.Field("launches", row.launches);
    json.Field("launchesEstimated", row.launches_estimated);
    json.Field("apportioned", row.apportioned);
    json.Field("estimated", mix.estimated);
    WriteWaitingField(json, "waiting", mix.waiting);
    json.Key("kernels").Array(row.kernels, [&](const KernelShare& share) {
      if (is_shown(share)) json.Values(std::array<uint64_t, 2>{share.kernel, share.time_ns});
    });
  });
}

void WriteHostLineFields(JsonWriter& json, const Results& results, const HostLine& line) {
  json.Field("name", HostLineName(results, line));
  json.Field("operator", line.operator_name);
  if (!line.frame) return;
  const HostFrame& frame = results.host_frames[*line.frame];
  json.Field("path", frame.file);
  json.Field("text", Printable(FrameText(frame)));
  if (line.user_frame && line.user_frame != line.frame) {
    json.Field("user", FrameName(results.host_frames[*line.user_frame]));
  }
}

// The number of each of Results::host_lines, by the frame that stands for it in a HostPath.
std::map<HostPath::Frame, size_t> HostLineNumbers(const Results& results) {
  std::map<HostPath::Frame, size_t> numbers;
  for (size_t i = 0; i < results.host_lines.size(); ++i) {
    const HostLine& line = results.host_lines[i];
    HostPath::Frame key{line.operator_name};
    if (line.frame) {
      const HostFrame& frame = results.host_frames[*line.frame];
      key = {frame.function, frame.line != 0 ? frame.file : std::string_view(), frame.line};
    }
    numbers.try_emplace(key, i);
  }
  return numbers;
}

// For each kernel the `paths` by which the host reaches it, and the `frames` that they refer to.
void WriteHostPathFields(JsonWriter& json, const Results& results,
                         std::span<const Kernel> kernels) {
  std::map<HostPath::Frame, size_t> numbers;
  std::vector<HostPath::Frame> frames;
  json.Key("paths").Array(kernels, [&](const Kernel& kernel) {
    json.Objects(HostPathsOf(results, kernel, /*by_range=*/false), [&](const HostPath& path) {
      json.Field("time", path.time_ns);
      json.Field("apportioned", path.apportioned);
      json.Key("frames").Array(path.frames, [&](const HostPath::Frame& frame) {
        const auto [entry, is_new] = numbers.try_emplace(frame, frames.size());
        if (is_new) frames.push_back(frame);
        json.Value(entry->second);
      });
    });
  });
  const std::map<HostPath::Frame, size_t> host_lines = HostLineNumbers(results);
  json.Key("frames").Objects(frames, [&](const HostPath::Frame& frame) {
    json.Field("name",
               FrameName({std::string(frame.function), std::string(frame.file), frame.line}));
    if (const auto line = host_lines.find(frame); line != host_lines.end()) {
      json.Field("line", line->second);
    }
  });
}

}  // namespace

void WriteCallerBlocks(std::ostream& out, const std::string& id, const Results& results,
                       std::span<const Kernel> kernels) {
  WriteBlock(out, id + "-callers", [&](JsonWriter& json) {
    json.Array(results.host_lines, [&](const HostLine& line) {
      WriteCallerRow(json, results, line, kernels.size(),
                     [&] { WriteHostLineFields(json, results, line); });
    });
  });
  WriteBlock(out, id + "-ranges", [&](JsonWriter& json) {
    json.Array(results.ranges, [&](const RangeTime& range) {
      WriteCallerRow(json, results, range, kernels.size(), [&] { json.Field("name", range.name); });
    });
  });
  WriteBlock(out, id + "-host", [&](JsonWriter& json) {
    json.Object([&] { WriteHostPathFields(json, results, kernels); });
  });
}

}  // namespace warpline::report
