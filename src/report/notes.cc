#include "report/notes.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "absl/strings/str_cat.h"
#include "report/phrases.h"

namespace warpline::report {
namespace {

// A kernel without a section shows only its time, so it needs no notes on its counts.
std::vector<std::string> NotesOn(const Results& results, const ShownKernel& shown) {
  const Kernel& kernel = *shown.kernel;
  std::vector<std::string> notes = TimeRemarks(results, kernel);
  if (!kernel.why_no_lines.empty()) {
    notes.push_back(absl::StrCat(LackOfLines(kernel), ": ", kernel.why_no_lines));
  }
  if (!shown.has_section) return notes;
  std::ranges::move(DetailRemarks(results, kernel), std::back_inserter(notes));
  if (!kernel.why_uncounted.empty()) notes.push_back("Not counted: " + kernel.why_uncounted);
  return notes;
}

}  // namespace

KernelNotes::KernelNotes(const Results& results, const std::vector<ShownKernel>& kernels,
                         size_t most_dependences)
    : in_section_(kernels.size()) {
  std::vector<std::string> in_order;
  std::map<std::string, std::set<uint32_t>> numbers;
  const auto add = [&](const std::string& note, const ShownKernel& shown) {
    if (!numbers.contains(note)) in_order.push_back(note);
    numbers[note].insert(shown.number);
  };
  for (const ShownKernel& shown : kernels) {
    if (shown.has_section) {
      const std::vector<std::string> all = DependenceRemarks(results, *shown.kernel);
      const std::span<const std::string> first = Top(all, most_dependences);
      for (const std::string& note : first) add(note, shown);
      if (first.size() < all.size()) {
        add("`warpline annotate` says what its other unknown counts depend on.", shown);
      }
    }
    for (const std::string& note : NotesOn(results, shown)) add(note, shown);
  }
  for (const std::string& note : in_order) {
    const std::set<uint32_t>& about = numbers[note];
    if (const size_t index = *about.begin() - 1; about.size() == 1 && kernels[index].has_section) {
      in_section_[index].push_back(note);
    } else {
      listed_.push_back({about, note});
    }
  }
}

}  // namespace warpline::report
