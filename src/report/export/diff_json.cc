#include <optional>
#include <string>

#include "report/diff.h"
#include "report/json_writer.h"
#include "report/selection.h"

namespace warpline::report {
namespace {

constexpr int kDiffSchema = 1;

void DifferenceFields(JsonWriter& json, const Difference& time) {
  json.Field("old_ns", time.old_ns);
  json.Field("new_ns", time.new_ns);
  json.Field("noise_ns", time.noise_ns);
  json.Field("change", NameOf(time.change));
}

void TextField(JsonWriter& json, const char* name, const std::string& text, bool known) {
  json.Field(name, known ? std::optional(text) : std::nullopt);
}

void LineComparisonFields(JsonWriter& json, const LineComparison& line) {
  TextField(json, "file", line.file, !line.file.empty());
  json.Field("old_line", line.old_number);
  json.Field("new_line", line.new_number);
  json.Field("function", line.function);
  TextField(json, "text", line.text, !line.text.empty());
  json.Field("edited", line.edited);
  DifferenceFields(json, line.time);
}

}  // namespace

const char* NameOf(Change change) {
  switch (change) {
    case Change::kSlower:
      return "slower";
    case Change::kFaster:
      return "faster";
    case Change::kAdded:
      return "added";
    case Change::kRemoved:
      return "removed";
    case Change::kUnchanged:
      break;
  }
  return "unchanged";
}

void WriteDiffJson(std::ostream& out, const Comparison& comparison, const ReportOptions& options) {
  JsonWriter json(out);
  json.Object([&] {
    json.Field("schema", kDiffSchema);
    DifferenceFields(json, comparison.time);
    json.Key("kernels").Objects(
        Top(comparison.kernels, options.top), [&](const KernelComparison& kernel) {
          json.Field("name", kernel.name);
          json.Field("short_name", kernel.short_name);
          DifferenceFields(json, kernel.time);
          json.Field("old_launches", kernel.old_launches);
          json.Field("new_launches", kernel.new_launches);
          TextField(json, "old_verdict", kernel.old_verdict.kind, kernel.old_kernel.has_value());
          TextField(json, "new_verdict", kernel.new_verdict.kind, kernel.new_kernel.has_value());
          json.Key("lines").Objects(
              Top(kernel.lines, options.top),
              [&](const LineComparison& line) { LineComparisonFields(json, line); });
        });
    json.Key("callers").Objects(
        Top(comparison.callers, options.top), [&](const CallerComparison& caller) {
          const HostFrame frame = caller.frame.value_or(HostFrame{});
          TextField(json, "file", frame.file, caller.frame.has_value());
          json.Field("line", frame.line != 0 ? std::optional(frame.line) : std::nullopt);
          TextField(json, "function", frame.function, caller.frame.has_value());
          TextField(json, "text", frame.text, !frame.text.empty());
          TextField(json, "operator", caller.operator_name, !caller.operator_name.empty());
          DifferenceFields(json, caller.time);
        });
    json.Key("warnings").Objects(comparison.warnings, [&](const Warning& warning) {
      json.Field("code", warning.code);
      json.Field("message", warning.message);
      json.Field("note", warning.is_note);
    });
  });
}

}  // namespace warpline::report
