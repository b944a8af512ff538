#include "report/page/html.h"

#include <algorithm>
#include <cmath>
#include <ostream>

#include "report/page/page_data.h"
#include "report/page/page_template.h"
#include "warpline/figures.h"

namespace warpline::report {
namespace {

void WritePageStart(std::ostream& out) {
  out << kPageBeforeData;
  WriteBlock(out, "stalls", [](JsonWriter& json) {
    json.Objects(KnownStalls(), [&](const StallDescription& stall) {
      json.Field("reason", stall.reason);
      json.Field("words", stall.words);
      json.Field("family", stall.family);
      json.Field("meaning", stall.meaning);
    });
  });
}

}  // namespace

void WriteBlock(std::ostream& out, const std::string& id,
                const std::function<void(JsonWriter&)>& write) {
  out << R"(<script type="application/json" id=")" << id << R"(">)";
  JsonWriter json(out, JsonWriter::Target::kPage);
  write(json);
  out << "</script>\n";
}

std::optional<double> Rounded(std::optional<double> value) {
  if (!value || *value == 0) return value;
  return std::max(0.0001, std::round(*value * 10000) / 10000);
}

void WriteWaitingField(JsonWriter& json, const char* name, const std::vector<StallShare>& waits) {
  json.Key(name).Array(waits, [&](const StallShare& waiting) {
    json.Array([&] {
      json.Value(waiting.words);
      json.Value(Rounded(waiting.share));
    });
  });
}

void WriteWarningsField(JsonWriter& json, std::span<const Warning> warnings) {
  json.Key("warnings").Objects(warnings, [&](const Warning& warning) {
    json.Field("note", warning.is_note);
    json.Field("message", warning.message);
  });
}

void WriteHtml(std::ostream& out, const Results& results, const ReportOptions& options,
               const Timeline* timeline, const Disassembly* sass) {
  WritePageStart(out);
  WriteProfileBlocks(out, "p0", results, options.top, sass);
  if (timeline != nullptr && !timeline->processes.empty()) {
    WriteTimelineBlock(out, *timeline, results);
  }
  out << kPageAfterData;
}

void WriteComparisonHtml(std::ostream& out, const Comparison& comparison,
                         const Results& old_results, const Results& new_results,
                         const ComparedFiles& files) {
  WritePageStart(out);
  WriteProfileBlocks(out, "p0", new_results, 0, nullptr);
  WriteProfileBlocks(out, "p1", old_results, 0, nullptr);
  WriteComparisonBlocks(out, comparison, files);
  out << kPageAfterData;
}

}  // namespace warpline::report
