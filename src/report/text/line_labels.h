#ifndef WARPLINE_REPORT_TEXT_LINE_LABELS_H_
#define WARPLINE_REPORT_TEXT_LINE_LABELS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "report/text/text_view.h"
#include "warpline/results.h"

namespace warpline::report {

// The last column of a table of lines: each line's place and its source text. The file of the first
// line heads the column, so its lines need only their numbers.
class LineLabels {
 public:
  // `lines` are the rows of the table. `view` must outlive this.
  LineLabels(TextView& view, std::span<const Line* const> lines);

  // Both are printable.
  std::string FileName() const;
  std::string Of(const Line& line) const;

 private:
  TextView& view_;
  std::optional<uint32_t> file_;
  size_t digits_ = 0;
};

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_TEXT_LINE_LABELS_H_
