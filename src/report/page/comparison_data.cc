#include "absl/strings/str_cat.h"
#include "report/caller_phrases.h"
#include "report/diff.h"
#include "report/page/page_data.h"
#include "report/text.h"

namespace warpline::report {
namespace {

void WritePageDifference(JsonWriter& json, const Difference& time) {
  json.Field("before", time.old_ns);
  json.Field("after", time.new_ns);
  json.Field("noise", time.noise_ns);
  json.Field("change", NameOf(time.change));
}

void WritePageLineChange(JsonWriter& json, const LineComparison& line) {
  WritePageDifference(json, line.time);
  json.Field("oldLine", line.old_line);
  json.Field("newLine", line.new_line);
  json.Field("oldNumber", line.old_number);
  json.Field("newNumber", line.new_number);
  json.Field("file", line.file);
  json.Field("function", line.function);
  json.Field("text", Clip(Printable(line.text), 200));
  json.Field("edited", line.edited);
}

}  // namespace

void WriteComparisonBlocks(std::ostream& out, const Comparison& comparison,
                           const ComparedFiles& files) {
  // A page is passed on, so it names folders only where nothing else tells the files apart.
  const bool same_name = BaseName(files.old_path) == BaseName(files.new_path);
  const auto name_of = [&](std::string_view path) { return same_name ? path : BaseName(path); };
  size_t id = 0;
  WriteBlock(out, "comparison", [&](JsonWriter& json) {
    json.Object([&] {
      WritePageDifference(json, comparison.time);
      json.Field("oldFile", name_of(files.old_path));
      json.Field("newFile", name_of(files.new_path));
      WriteWarningsField(json, comparison.warnings);
      json.Key("callers").Objects(comparison.callers, [&](const CallerComparison& caller) {
        WritePageDifference(json, caller.time);
        json.Field("name", caller.frame ? FrameName(*caller.frame) : caller.operator_name);
        json.Field("oldLine", caller.old_line);
        json.Field("newLine", caller.new_line);
        json.Field("path", caller.frame ? caller.frame->file : "");
        json.Field("text", caller.frame ? Printable(FrameText(*caller.frame)) : "");
      });
      json.Key("kernels").Objects(comparison.kernels, [&](const KernelComparison& kernel) {
        json.Field("id", id++);
        WritePageDifference(json, kernel.time);
        json.Field("shortName", kernel.short_name);
        json.Field("oldKernel", kernel.old_kernel);
        json.Field("newKernel", kernel.new_kernel);
        json.Field("oldLaunches", kernel.old_launches);
        json.Field("newLaunches", kernel.new_launches);
        json.Field("oldVerdict", kernel.old_verdict.summary);
        json.Field("newVerdict", kernel.new_verdict.summary);
      });
    });
  });
  for (id = 0; id < comparison.kernels.size(); ++id) {
    WriteBlock(out, absl::StrCat("change", id), [&](JsonWriter& json) {
      json.Objects(comparison.kernels[id].lines,
                   [&](const LineComparison& line) { WritePageLineChange(json, line); });
    });
  }
}

}  // namespace warpline::report
