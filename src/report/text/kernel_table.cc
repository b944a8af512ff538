#include "report/text/kernel_table.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "report/caller_phrases.h"
#include "report/numbers.h"
#include "report/phrases.h"

namespace warpline::report {
namespace {

class KernelTable {
 public:
  KernelTable(TextView& view, const std::vector<ShownKernel>& kernels)
      : view_(view),
        kernels_(kernels),
        digits_(absl::StrCat(kernels.size()).size()),
        callers_follow_(CallersSayMore(view.results())),
        has_errors_(std::ranges::any_of(
            kernels, [](const ShownKernel& each) { return HasNotableTimeError(*each.kernel); })) {}

  void Write() {
    const std::string titles = Cells("#", {"time", "error", "share", "launches", "per launch"});
    indent_ = Width(titles);
    room_ = view_.width() - indent_;
    for (const ShownKernel& shown : kernels_) {
      const size_t name = Width(Printable(shown.kernel->short_name));
      const std::string remark = Remark(shown);
      if (!remark.empty() && name + kGap + Width(remark) <= room_) {
        name_width_ = std::max(name_width_, name);
      }
    }
    view_.WriteRow("");
    view_.WriteRow(view_.Painted(titles + "kernel", Style::kDim));
    for (const ShownKernel& shown : kernels_) WriteKernel(shown);
    if (const std::string rest = OtherKernelsText(view_.results(), kernels_.size());
        !rest.empty()) {
      view_.WriteParagraph("… ", rest + " --top or --kernel shows them.", Style::kDim);
    }
    if (has_errors_) view_.Explain("error", kTimeErrorMeaning);
  }

 private:
  static constexpr size_t kGap = 2;

  std::string Cells(const std::string& number, const KernelCells& cells) const {
    return absl::StrCat(AlignRight(number, digits_), " ", AlignRight(cells.time, kTimeWidth + 1),
                        has_errors_ ? AlignRight(cells.error, 6) : "", AlignRight(cells.share, 6),
                        " ", AlignRight(cells.launches, 9), AlignRight(cells.per_launch, 11), "  ");
  }

  // The verdict, and the main caller unless the kernel's section or a table of callers follows.
  std::string Remark(const ShownKernel& shown) const {
    std::vector<std::string> parts = {shown.kernel->verdict.summary};
    if (!shown.has_section && !callers_follow_)
      parts.push_back(MainCallerText(view_.results(), *shown.kernel));
    std::erase(parts, "");
    return Printable(absl::StrJoin(parts, " · "));
  }

  // A remark that does not fit beside the name goes below it.
  void WriteKernel(const ShownKernel& shown) {
    const Kernel& kernel = *shown.kernel;
    const std::string name = ClipKernelName(Printable(kernel.short_name), room_);
    const std::string remark = Remark(shown);
    const std::string row = Cells(absl::StrCat(shown.number), CellsOf(view_.results(), kernel)) +
                            view_.Painted(name, Style::kBold);
    if (remark.empty()) {
      view_.WriteRow(row);
    } else if (Width(name) + kGap + Width(remark) <= room_) {
      const size_t column = std::min(name_width_ + kGap, room_ - Width(remark));
      view_.WriteRow(row + std::string(column - Width(name), ' ') +
                     view_.Painted(remark, Style::kAccent));
    } else {
      view_.WriteRow(row);
      view_.WriteParagraph(std::string(indent_ + kGap, ' '), remark, Style::kAccent);
    }
    if (IsEstimated(kernel) && kernel.cost.time_ns > 0) {
      view_.Explain(kEstimateMark, kEstimateMeaning);
    }
  }

  TextView& view_;
  const std::vector<ShownKernel>& kernels_;
  const size_t digits_;
  const bool callers_follow_;
  const bool has_errors_;
  size_t indent_ = 0;      // Of the names.
  size_t room_ = 0;        // For a name and its remark.
  size_t name_width_ = 0;  // Of the widest name that has its remark beside it.
};

}  // namespace

void WriteKernelTable(TextView& view, const std::vector<ShownKernel>& kernels) {
  if (!kernels.empty()) KernelTable(view, kernels).Write();
}

}  // namespace warpline::report
