// The format is that of profile.proto in google/pprof.

#include "report/export/pprof.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>
#include <protozero/pbf_writer.hpp>

#include "absl/strings/str_join.h"
#include "report/export/stacks.h"
#include "report/fields.h"
#include "report/phrases.h"
#include "report/recognize.h"
#include "report/report.h"
#include "report/selection.h"
#include "report/text.h"

namespace warpline::report {
namespace {

using protozero::pbf_writer;

// Field numbers.
namespace pb {
constexpr int kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5,
              kStringTable = 6, kTime = 9, kDuration = 10, kPeriodType = 11, kPeriod = 12,
              kComment = 13, kDefaultSampleType = 14;
constexpr int kId = 1;  // Of a mapping, a location or a function.
constexpr int kTypeName = 1, kTypeUnit = 2;
constexpr int kSampleLocations = 1, kSampleValues = 2, kSampleLabel = 3;
constexpr int kLabelKey = 1, kLabelText = 2;
constexpr int kHasFunctions = 7, kHasFilenames = 8, kHasLineNumbers = 9, kHasInlineFrames = 10;
constexpr int kLocationMapping = 2, kLocationLine = 4;
constexpr int kLineFunction = 1, kLineNumber = 2;
constexpr int kFunctionName = 2, kFunctionFile = 4;
}  // namespace pb

class PprofBuilder {
 public:
  explicit PprofBuilder(const PprofProfile& profile) {
    StringId("");
    AddSampleType("time", "nanoseconds");
    AddSampleType("caused", "nanoseconds");
    AddSampleType("samples", "count");
    profile_.add_int64(pb::kDefaultSampleType, StringId("time"));
    if (profile.duration_ns != 0) AddSpan(profile);
    // The format has no unknown, so a count that no kernel has is left out.
    for (const std::string_view metric : MetricColumns()) {
      const auto has = [metric](const Kernel& kernel) {
        return CountOf(kernel.cost, metric) ||
               std::ranges::any_of(kernel.call_sites, [metric](const CallSite& site) {
                 return CountOf(site.cost, metric).has_value();
               });
      };
      const auto part_has = [&](const PprofPart& part) {
        return std::ranges::any_of(part.results->kernels, has);
      };
      if (std::ranges::none_of(profile.parts, part_has)) continue;
      metrics_.push_back(metric);
      AddSampleType(metric, "count");
    }
    // pprof looks for a binary to symbolize unless the mapping says that this is done.
    pbf_writer mapping(profile_, pb::kMapping);
    mapping.add_uint64(pb::kId, 1);
    for (const int flag :
         {pb::kHasFunctions, pb::kHasFilenames, pb::kHasLineNumbers, pb::kHasInlineFrames}) {
      mapping.add_bool(flag, true);
    }
  }

  void AddComment(std::string_view text) { profile_.add_int64(pb::kComment, StringId(text)); }

  void AddPart(const PprofPart& part) {
    part_ = &part;
    const Results& results = *part.results;
    AddComment(absl::StrJoin(Headline(results), " · "));
    for (const Warning& warning : results.warnings) {
      if (!warning.is_note) AddComment("warning: " + warning.message);
    }
    for (const Kernel& kernel : Top(results.kernels, part.top)) AddKernel(kernel);
  }

  std::string Finish() {
    std::vector<const std::string*> table(strings_.size());
    for (const auto& [text, id] : strings_) table[id] = &text;
    for (const std::string* text : table) profile_.add_string(pb::kStringTable, *text);
    return std::move(bytes_);
  }

 private:
  // Continuous profilers turn values into rates with these, and name a profile by its period's
  // type.
  void AddSpan(const PprofProfile& profile) {
    profile_.add_uint64(pb::kTime, profile.start_ns);
    profile_.add_uint64(pb::kDuration, profile.duration_ns);
    profile_.add_uint64(pb::kPeriod, 1);
    pbf_writer type(profile_, pb::kPeriodType);
    type.add_int64(pb::kTypeName, StringId("gpu"));
    type.add_int64(pb::kTypeUnit, StringId("nanoseconds"));
  }

  void AddKernel(const Kernel& kernel) {
    paths_ = HostPathsOf(*part_->results, kernel, /*by_range=*/true);
    shares_.assign(sample_types_, PathShares(paths_));
    ForEachStack(kernel, [&](const std::vector<StackFrame>& frames, const Cost& cost) {
      AddStack(kernel, frames, cost);
    });
  }

  void AddStack(const Kernel& kernel, const std::vector<StackFrame>& frames, const Cost& cost) {
    const uint64_t location = AddLocation(frames);
    const bool all_known = std::ranges::all_of(
        metrics_, [&](std::string_view metric) { return CountOf(cost, metric).has_value(); });
    const char* counted = !cost.counts ? "no" : all_known ? "yes" : "partly";
    const std::vector<uint64_t> times_ns = StallTimesNs(cost);
    uint64_t unexplained_ns = cost.time_ns;
    for (size_t i = 0; i < cost.stalls.size(); ++i) {
      const Stall& stall = cost.stalls[i];
      AddSample(kernel, location, counted, stall.reason, {times_ns[i], 0, stall.samples});
      unexplained_ns -= times_ns[i];
    }
    // Caused time and counts have no stall reason.
    std::vector<uint64_t> values = {unexplained_ns, cost.caused_ns, 0};
    for (const std::string_view metric : metrics_) {
      values.push_back(CountOf(cost, metric).value_or(0));
    }
    AddSample(kernel, location, counted, "", std::move(values));
  }

  // pprof prints strings as they are, so they must be safe on a terminal.
  int64_t StringId(std::string_view text) {
    return strings_.try_emplace(Printable(text), strings_.size()).first->second;
  }

  void AddSampleType(std::string_view name, std::string_view unit) {
    pbf_writer type(profile_, pb::kSampleType);
    type.add_int64(pb::kTypeName, StringId(name));
    type.add_int64(pb::kTypeUnit, StringId(unit));
    ++sample_types_;
  }

  uint64_t FunctionId(std::string_view function_name, std::string_view path) {
    const int64_t name = StringId(function_name);
    const int64_t file = StringId(path);
    const auto [entry, is_new] = functions_.try_emplace({name, file}, functions_.size() + 1);
    if (is_new) {
      pbf_writer function(profile_, pb::kFunction);
      function.add_uint64(pb::kId, entry->second);
      function.add_int64(pb::kFunctionName, name);
      function.add_int64(pb::kFunctionFile, file);
    }
    return entry->second;
  }

  // One location holds a whole inline chain, innermost first.
  uint64_t AddLocation(const std::vector<StackFrame>& frames) {
    std::vector<uint64_t> functions;
    functions.reserve(frames.size());
    for (const StackFrame& frame : frames) {
      functions.push_back(FunctionId(
          frame.function, frame.location ? part_->results->files[frame.location->file].path : ""));
    }
    pbf_writer location(profile_, pb::kLocation);
    location.add_uint64(pb::kId, ++locations_);
    location.add_uint64(pb::kLocationMapping, 1);
    for (size_t i = frames.size(); i-- > 0;) {
      pbf_writer line(location, pb::kLocationLine);
      line.add_uint64(pb::kLineFunction, functions[i]);
      line.add_int64(pb::kLineNumber, frames[i].location.value_or(Location{}).line);
    }
    return locations_;
  }

  uint64_t HostLocation(const HostPath::Frame& frame) {
    const auto [entry, is_new] = host_locations_.try_emplace(frame, locations_ + 1);
    if (!is_new) return entry->second;
    const uint64_t function = FunctionId(frame.function, frame.file);
    pbf_writer location(profile_, pb::kLocation);
    location.add_uint64(pb::kId, ++locations_);
    location.add_uint64(pb::kLocationMapping, 1);
    pbf_writer line(location, pb::kLocationLine);
    line.add_uint64(pb::kLineFunction, function);
    line.add_int64(pb::kLineNumber, frame.line);
    return locations_;
  }

  // Samples name no launch, so each of the kernel's callers gets its share of all that it has.
  void AddSample(const Kernel& kernel, uint64_t location, const char* counted,
                 std::string_view stall, std::vector<uint64_t> values) {
    values.resize(sample_types_);
    for (uint64_t& value : values)
      value = std::llround(static_cast<long double>(value) * part_->scale);
    std::vector<std::vector<uint64_t>> by_path(paths_.size());
    for (size_t type = 0; type < values.size(); ++type) {
      const std::vector<uint64_t> shares = shares_[type].Of(values[type]);
      for (size_t path = 0; path < shares.size(); ++path) by_path[path].push_back(shares[path]);
    }
    for (size_t path = 0; path < paths_.size(); ++path)
      WriteSample(kernel, paths_[path], location, counted, stall, by_path[path]);
  }

  void WriteSample(const Kernel& kernel, const HostPath& path, uint64_t location,
                   const char* counted, std::string_view stall,
                   const std::vector<uint64_t>& values) {
    if (std::all_of(values.begin(), values.end(), [](uint64_t value) { return value == 0; }))
      return;
    std::vector<uint64_t> locations{location};
    for (size_t i = path.frames.size(); i-- > 0;) locations.push_back(HostLocation(path.frames[i]));
    pbf_writer sample(profile_, pb::kSample);
    sample.add_packed_uint64(pb::kSampleLocations, locations.begin(), locations.end());
    sample.add_packed_uint64(pb::kSampleValues, values.begin(), values.end());
    const auto add_label = [&](std::string_view key, std::string_view text) {
      pbf_writer label(sample, pb::kSampleLabel);
      label.add_int64(pb::kLabelKey, StringId(key));
      label.add_int64(pb::kLabelText, StringId(text));
    };
    add_label("kernel", kernel.short_name);
    for (const auto& [key, text] : part_->labels) add_label(key, text);
    add_label("time_source", NameOf(kernel.time_source));
    add_label("counted", counted);
    if (const auto source = NameOf(kernel.counts_source)) add_label("counts_source", *source);
    if (!stall.empty()) add_label("stall", stall);
    if (!path.range.empty()) add_label("range", path.range);
    if (paths_.size() > 1) add_label("apportioned", "yes");
  }

  const PprofPart* part_ = nullptr;  // The one that is being added.
  std::string bytes_;
  pbf_writer profile_{bytes_};
  std::map<std::string, int64_t> strings_;
  std::map<std::pair<int64_t, int64_t>, uint64_t> functions_;  // By name and file.
  std::vector<std::string_view> metrics_;                      // Those that some kernel has.
  size_t sample_types_ = 0;
  uint64_t locations_ = 0;
  std::map<HostPath::Frame, uint64_t> host_locations_;
  // Of the kernel that is being added, with shares for each sample type.
  std::vector<HostPath> paths_;
  std::vector<PathShares> shares_;
};

void WriteGzipped(std::ostream& out, std::string bytes) {
  constexpr int kGzipWindowBits = 15 + 16;
  z_stream stream{};
  int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, 8,
                            Z_DEFAULT_STRATEGY);
  std::string comment(kGzipComment);
  gz_header header{.comment = reinterpret_cast<Bytef*>(comment.data())};
  if (status == Z_OK) status = deflateSetHeader(&stream, &header);
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  std::string chunk(size_t{1} << 16, '\0');
  while (status == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    status = deflate(&stream, Z_FINISH);
    out << std::string_view(chunk).substr(0, chunk.size() - stream.avail_out);
  }
  if (status != Z_STREAM_END || stream.total_in != bytes.size()) out.setstate(std::ios::failbit);
  deflateEnd(&stream);
}

}  // namespace

void WritePprof(std::ostream& out, const PprofProfile& profile) {
  PprofBuilder builder(profile);
  for (const std::string& comment : profile.comments) builder.AddComment(comment);
  for (const PprofPart& part : profile.parts) builder.AddPart(part);
  WriteGzipped(out, builder.Finish());
}

void WritePprof(std::ostream& out, const Results& results, const ReportOptions& options) {
  WritePprof(out, {.parts = {{.results = &results, .top = options.top}}});
}

}  // namespace warpline::report
