#include "report/markdown/document.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <ostream>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "report/numbers.h"

namespace warpline::report::markdown {
namespace {

// The longest that LeftOutText can be, with every kind of content and counts in the billions.
constexpr size_t kLeftOutBytes = 350;

std::string LeftOutText(const std::map<Content, size_t>& counts) {
  // Singular and plural, in the order of Content.
  constexpr std::array<std::pair<const char*, const char*>, 7> kNames{{
      {"row of the table", "rows of the table"},
      {"kernel's section", "kernels' sections"},
      {"finding", "findings"},
      {"table of lines", "tables of lines"},
      {"table of callers", "tables of callers"},
      {"warning", "warnings"},
      {"note", "notes"},
  }};
  std::vector<std::string> parts;
  for (const auto& [content, count] : counts) {
    const auto& [one, several] = kNames.at(static_cast<size_t>(content));
    parts.push_back(Counted(count, one, several));
  }
  return absl::StrCat("\nLeft out to stay under 8 kB: ", absl::StrJoin(parts, ", "),
                      ". `--kernel` narrows the report, and `--format text` has no such limit.\n");
}

}  // namespace

void Document::Add(Priority priority, Content content, std::string text) {
  blocks_.push_back({priority, content, std::move(text)});
}

void Document::Write(std::ostream& out) const {
  size_t all_bytes = 0;
  for (const Block& block : blocks_) all_bytes += block.text.size();
  size_t room = all_bytes < kByteLimit ? all_bytes : kByteLimit - 1 - kLeftOutBytes;

  std::vector<size_t> by_priority(blocks_.size());
  std::iota(by_priority.begin(), by_priority.end(), 0);
  std::ranges::stable_sort(by_priority, {}, [&](size_t index) { return blocks_[index].priority; });
  std::set<size_t> kept;
  std::set<Priority> closed;
  std::map<Content, size_t> left_out;
  for (const size_t index : by_priority) {
    const Block& block = blocks_[index];
    if (block.text.size() > room) closed.insert(block.priority);
    if (closed.contains(block.priority)) {
      ++left_out[block.content];
    } else {
      room -= block.text.size();
      kept.insert(index);
    }
  }
  for (const size_t index : kept) out << blocks_[index].text;
  if (!left_out.empty()) out << LeftOutText(left_out);
}

}  // namespace warpline::report::markdown
