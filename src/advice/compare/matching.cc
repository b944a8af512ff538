#include "advice/compare/matching.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace warpline::advice {
namespace {

// Aligning takes time and memory for each pair of lines left over. Past this many, only lines with
// the same text and function match.
constexpr size_t kMostAlignedPairs = size_t{1} << 20;
constexpr size_t kMostComparedBytes = 256;  // Of one line.
constexpr float kLeastLikeness = 0.5F;

// A matching of two lists, as it grows.
class Matching {
 public:
  // An entry's key, by whether it is in the new list and its index. An empty key matches nothing.
  using Key = std::function<std::string(bool is_new, uint32_t index)>;

  Matching(size_t old_size, size_t new_size) : new_of_old_(old_size), new_taken_(new_size) {}

  void Join(uint32_t old_index, uint32_t new_index) {
    new_of_old_[old_index] = new_index;
    new_taken_[new_index] = true;
  }
  std::optional<uint32_t> NewOf(uint32_t old_index) const { return new_of_old_[old_index]; }

  std::vector<uint32_t> Left(bool is_new) const {
    std::vector<uint32_t> left;
    for (uint32_t i = 0; i < (is_new ? new_taken_.size() : new_of_old_.size()); ++i) {
      if (is_new ? !new_taken_[i] : !new_of_old_[i]) left.push_back(i);
    }
    return left;
  }

  // Among the entries left, joins those that alone have a key on each side.
  void JoinUnique(const Key& key) {
    for (const auto& [name, group] : Groups(key)) {
      if (group.first.size() == 1 && group.second.size() == 1) {
        Join(group.first[0], group.second[0]);
      }
    }
  }
  // Among the entries left, joins those that have the same key, first with first.
  void JoinInOrder(const Key& key) {
    for (const auto& [name, group] : Groups(key)) {
      for (size_t i = 0; i < std::min(group.first.size(), group.second.size()); ++i) {
        Join(group.first[i], group.second[i]);
      }
    }
  }

  std::vector<Match> Matches() const {
    std::vector<Match> matches;
    for (uint32_t i = 0; i < new_of_old_.size(); ++i) matches.push_back({i, new_of_old_[i]});
    for (const uint32_t i : Left(true)) matches.push_back({std::nullopt, i});
    return matches;
  }

 private:
  using Group = std::pair<std::vector<uint32_t>, std::vector<uint32_t>>;

  std::map<std::string, Group> Groups(const Key& key) const {
    std::map<std::string, Group> groups;
    for (const uint32_t i : Left(false)) groups[key(false, i)].first.push_back(i);
    for (const uint32_t i : Left(true)) groups[key(true, i)].second.push_back(i);
    groups.erase("");
    return groups;
  }

  std::vector<std::optional<uint32_t>> new_of_old_;
  std::vector<bool> new_taken_;
};

std::string WithoutParameters(const std::string& name) {
  int depth = 0;
  for (size_t i = name.size(); name.ends_with(')') && i-- > 0;) {
    depth += static_cast<int>(name[i] == ')') - static_cast<int>(name[i] == '(');
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

// A line with code, as it is matched.
struct CodeLine {
  uint32_t index = 0;   // Into Kernel::lines.
  std::string file;     // Its name alone: checkouts differ.
  uint32_t number = 0;  // 0 for code without a line.
  std::string function;
  std::string text;
  std::vector<size_t> text_features;  // Sorted.
  std::vector<size_t> opcodes;        // Sorted hashes.
};

// In the order of the source.
std::vector<CodeLine> CodeLines(Side& side, const Kernel& kernel) {
  std::vector<CodeLine> lines;
  for (const Line& line : kernel.lines) {
    CodeLine& code = lines.emplace_back(CodeLine{
        .index = static_cast<uint32_t>(lines.size()),
        .file = std::filesystem::path(side.Path(line)).filename().string(),
        .number = line.location ? line.location->line : 0,
        .function = line.function,
        .text = std::string(side.Text(line).substr(0, kMostComparedBytes)),
    });
    for (size_t i = 1; i < code.text.size(); ++i) {
      code.text_features.push_back(std::hash<std::string>{}(code.text.substr(i - 1, 2)));
    }
    std::sort(code.text_features.begin(), code.text_features.end());
  }
  for (const Instruction& instruction : kernel.instructions) {
    std::vector<size_t>& opcodes = lines[instruction.line].opcodes;
    // Unrolling changes how often an opcode occurs, so each counts once.
    const size_t opcode = std::hash<std::string>{}(instruction.opcode);
    const auto place = std::lower_bound(opcodes.begin(), opcodes.end(), opcode);
    if (place == opcodes.end() || *place != opcode) opcodes.insert(place, opcode);
  }
  // By function before file, so that the order survives a file's renaming.
  std::sort(lines.begin(), lines.end(), [](const CodeLine& a, const CodeLine& b) {
    return std::tie(a.function, a.file, a.number) < std::tie(b.function, b.file, b.number);
  });
  return lines;
}

// Dice's coefficient, from 0 to 1.
float Overlap(const std::vector<size_t>& a, const std::vector<size_t>& b) {
  size_t common = 0;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    if (a[i] == b[j]) ++common;
    const size_t least = std::min(a[i], b[j]);
    if (a[i] == least) ++i;
    if (b[j] == least) ++j;
  }
  return common == 0 ? 0 : 2 * static_cast<float>(common) / static_cast<float>(a.size() + b.size());
}

// 0 if the two are different lines. `shift` is how far the line before the old one has moved.
float Likeness(const CodeLine& old_line, const CodeLine& new_line, int64_t shift) {
  if (old_line.function != new_line.function || old_line.number == 0 || new_line.number == 0) {
    return 0;
  }
  float likeness = 1;
  if (old_line.text.empty() || new_line.text.empty()) {
    likeness = Overlap(old_line.opcodes, new_line.opcodes);
  } else if (old_line.text != new_line.text) {
    likeness = Overlap(old_line.text_features, new_line.text_features);
  }
  // A line that stands where the old one would is its edit, unless they have little in common.
  if (old_line.number + shift == new_line.number) likeness += kLeastLikeness / 2;
  return likeness >= kLeastLikeness ? likeness : 0;
}

std::vector<int64_t> Shifts(const std::vector<CodeLine>& old_lines,
                            const std::vector<CodeLine>& new_lines, const Matching& matching) {
  std::vector<int64_t> shifts(old_lines.size());
  for (uint32_t i = 0; i < old_lines.size(); ++i) {
    if (const std::optional<uint32_t> match = matching.NewOf(i)) {
      shifts[i] = int64_t{new_lines[*match].number} - old_lines[i].number;
    } else if (i > 0 && old_lines[i - 1].function == old_lines[i].function) {
      shifts[i] = shifts[i - 1];
    }
  }
  return shifts;
}

// Joins the lines left so that their order is kept and their summed likeness is greatest.
void Align(const std::vector<CodeLine>& old_lines, const std::vector<CodeLine>& new_lines,
           Matching& matching) {
  const std::vector<uint32_t> olds = matching.Left(false);
  const std::vector<uint32_t> news = matching.Left(true);
  if (olds.size() * news.size() > kMostAlignedPairs) return;
  const std::vector<int64_t> shifts = Shifts(old_lines, new_lines, matching);
  // best[i][j] is for the lines from olds[i] and news[j] on.
  std::vector<std::vector<float>> best(olds.size() + 1, std::vector<float>(news.size() + 1));
  for (size_t i = olds.size(); i-- > 0;) {
    for (size_t j = news.size(); j-- > 0;) {
      const float likeness = Likeness(old_lines[olds[i]], new_lines[news[j]], shifts[olds[i]]);
      best[i][j] = std::max({best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + likeness});
    }
  }
  for (size_t i = 0, j = 0; i < olds.size() && j < news.size();) {
    if (best[i][j] == best[i + 1][j]) {
      ++i;
    } else if (best[i][j] == best[i][j + 1]) {
      ++j;
    } else {
      matching.Join(olds[i++], news[j++]);
    }
  }
}

bool SameBuild(const Kernel& a, const Kernel& b) {
  return !a.functions.empty() && !b.functions.empty() && a.functions[0].cubin != 0 &&
         a.functions[0].cubin == b.functions[0].cubin;
}

}  // namespace

std::string_view Side::Path(const Line& line) const {
  return line.location ? results_.files[line.location->file].path : std::string_view();
}

std::string_view Side::Text(const Line& line) {
  if (!line.location) return {};
  const SourceFile& file = results_.files[line.location->file];
  if (file.state != SourceFile::Text::kAsBuilt) return {};
  const auto [entry, added] = lines_by_file_.try_emplace(line.location->file);
  std::vector<std::string_view>& lines = entry->second;
  if (added) {
    absl::string_view text = file.text;
    absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
    for (absl::string_view piece : absl::StrSplit(text, '\n')) {
      piece = absl::StripAsciiWhitespace(piece);
      lines.emplace_back(piece.data(), piece.size());
    }
  }
  const uint32_t number = line.location->line;
  return number >= 1 && number <= lines.size() ? lines[number - 1] : std::string_view();
}

std::vector<Match> MatchKernels(const Results& old_results, const Results& new_results) {
  const auto kernel = [&](bool is_new, uint32_t i) -> const Kernel& {
    return (is_new ? new_results : old_results).kernels[i];
  };
  Matching matching(old_results.kernels.size(), new_results.kernels.size());
  // Kernels compiled at run time can share a name, so first those whose code did not change.
  matching.JoinUnique([&](bool is_new, uint32_t i) {
    const Kernel& one = kernel(is_new, i);
    return absl::StrCat(one.functions.empty() ? 0 : one.functions[0].cubin, " ", one.mangled_name);
  });
  // Then the variants of a Triton kernel, whose short names end in their configuration.
  matching.JoinUnique([&](bool is_new, uint32_t i) {
    const Kernel& one = kernel(is_new, i);
    return one.short_name.ends_with(']') ? one.mangled_name + " " + one.short_name : "";
  });
  matching.JoinInOrder([&](bool is_new, uint32_t i) { return kernel(is_new, i).mangled_name; });
  matching.JoinInOrder([&](bool is_new, uint32_t i) { return kernel(is_new, i).name; });
  matching.JoinUnique(
      [&](bool is_new, uint32_t i) { return WithoutParameters(kernel(is_new, i).name); });
  return matching.Matches();
}

std::vector<Match> MatchLines(Side& old_side, const Kernel& old_kernel, Side& new_side,
                              const Kernel& new_kernel) {
  const std::vector<CodeLine> old_lines = CodeLines(old_side, old_kernel);
  const std::vector<CodeLine> new_lines = CodeLines(new_side, new_kernel);
  const auto line = [&](bool is_new, uint32_t i) -> const CodeLine& {
    return (is_new ? new_lines : old_lines)[i];
  };
  const bool same_build = SameBuild(old_kernel, new_kernel);
  const auto by_place = [&](bool is_new, uint32_t i) {
    const CodeLine& one = line(is_new, i);
    if (one.number == 0) return absl::StrCat("0 ", one.function);
    return same_build ? absl::StrCat(one.number, " ", one.file) : "";
  };
  const auto by_function_and_text = [&](bool is_new, uint32_t i) {
    const CodeLine& one = line(is_new, i);
    return one.text.empty() ? "" : absl::StrCat(one.function, "\n", one.text);
  };

  Matching matching(old_lines.size(), new_lines.size());
  matching.JoinInOrder(by_place);
  if (!same_build) {
    matching.JoinUnique(by_function_and_text);
    Align(old_lines, new_lines, matching);
    matching.JoinInOrder(by_function_and_text);
    matching.JoinUnique([&](bool is_new, uint32_t i) { return line(is_new, i).text; });
  }

  std::vector<Match> matches = matching.Matches();
  for (Match& match : matches) {
    if (match.old_index) match.old_index = old_lines[*match.old_index].index;
    if (match.new_index) match.new_index = new_lines[*match.new_index].index;
  }
  return matches;
}

}  // namespace warpline::advice
