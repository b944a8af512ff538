#include "report/text/line_labels.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "report/phrases.h"

namespace warpline::report {

LineLabels::LineLabels(TextView& view, std::span<const Line* const> lines) : view_(view) {
  for (const Line* line : lines) {
    const std::optional<Location>& location = line->location;
    if (!location) continue;
    if (!file_) file_ = location->file;
    digits_ = std::max(digits_, absl::StrCat(location->line).size());
  }
}

std::string LineLabels::FileName() const {
  return file_ ? Printable(FileLabel(view_.results().files[*file_].path)) : "";
}

std::string LineLabels::Of(const Line& line) const {
  if (!line.location) return Printable(line.function) + " (no line)";
  const std::string place = line.location->file == file_
                                ? AlignRight(absl::StrCat(line.location->line), digits_)
                                : ClipStart(Printable(LineName(view_.results(), line)), 28);
  std::string text = view_.sources().Unindented(*line.location);
  if (text.empty() && !line.function.empty()) text = "(in " + Printable(line.function) + ")";
  return place + "  " + text;
}

}  // namespace warpline::report
