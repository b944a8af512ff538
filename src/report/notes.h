#ifndef WARPLINE_REPORT_NOTES_H_
#define WARPLINE_REPORT_NOTES_H_

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "report/selection.h"
#include "warpline/results.h"

namespace warpline::report {

// Places the notes on a report's kernels so that each is said once. A note stays in a kernel's
// section if it is about that kernel alone. All others are listed together, with the numbers of
// their kernels. The text is not yet Printable.
class KernelNotes {
 public:
  struct Listed {
    std::set<uint32_t> numbers;  // As in ShownKernel.
    std::string text;
  };

  // A section has at most `most_dependences` notes on what unknown counts depend on, or all if
  // that is 0.
  KernelNotes(const Results& results, const std::vector<ShownKernel>& kernels,
              size_t most_dependences);

  const std::vector<std::string>& InSection(const ShownKernel& kernel) const {
    return in_section_[kernel.number - 1];
  }
  const std::vector<Listed>& listed() const { return listed_; }

 private:
  std::vector<std::vector<std::string>> in_section_;
  std::vector<Listed> listed_;
};

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_NOTES_H_
