#include "report/markdown/syntax.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "report/text.h"

namespace warpline::report::markdown {
namespace {

constexpr size_t kLongestCode = 200;  // In bytes, as is the next.
constexpr size_t kLongestProse = 500;

// Columns would not do as the measure, since combining marks take bytes but no column.
std::string CutToBytes(std::string_view bytes, size_t most) {
  std::string text = Printable(bytes);
  if (text.size() <= most) return text;
  while ((text[most] & 0xc0) == 0x80) --most;  // Not inside a character.
  return text.substr(0, most) + "…";
}

// More backticks than `text` has in a row, and at least `least`.
std::string FenceFor(std::string_view text, size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

// GitHub finds mentions, issue numbers, addresses, emoji and formulas after it has removed
// backslashes, so only a code span is safe from them.
bool IsPlainWord(const std::string& word, bool is_first) {
  static const LazyRE2 kPlain = {R"([^!#$&*:@\[\\\]^_`{|}]*:?)"};
  static const LazyRE2 kLinked = {R"((?i)www\.|gh-\d)"};
  static const LazyRE2 kListMarker = {R"(\d+[.)]|[-+=]+)"};
  return RE2::FullMatch(word, *kPlain) && !RE2::PartialMatch(word, *kLinked) &&
         !(is_first && RE2::FullMatch(word, *kListMarker));
}

}  // namespace

std::string Code(std::string_view text) {
  const std::string code = CutToBytes(text, kLongestCode);
  if (code.empty()) return "";
  const std::string fence = FenceFor(code, 1);
  const char* padding = fence.size() > 1 ? " " : "";  // A parser takes it off again.
  return absl::StrCat(fence, padding, code, padding, fence);
}

std::string Prose(std::string_view text) {
  // A quoted command or a word, then its punctuation.
  static const LazyRE2 kToken = {" *(?:`([^`]+)`|([^ ]+?))([.,;]?)(?: |$)"};
  const std::string whole = CutToBytes(text, kLongestProse);
  re2::StringPiece rest(whole);
  std::vector<std::string> tokens;
  std::string command;
  std::string word;
  std::string punctuation;
  while (RE2::Consume(&rest, *kToken, &command, &word, &punctuation)) {
    if (command.empty() && IsPlainWord(word + punctuation, tokens.empty())) {
      tokens.push_back(absl::StrReplaceAll(word, {{"~", "\\~"}, {"<", "\\<"}, {">", "\\>"}}));
    } else {
      tokens.push_back(Code(command + word));
    }
    tokens.back() += punctuation;
  }
  return absl::StrJoin(tokens, " ");
}

std::string Fenced(std::string_view lines) {
  std::string text;
  for (const std::string_view line : SourceLines(lines)) {
    if (!line.empty()) absl::StrAppend(&text, CutToBytes(line, kLongestCode), "\n");
  }
  const std::string fence = FenceFor(text, 3);
  return absl::StrCat("\n", fence, "text\n", text, fence, "\n");
}

std::string TableRow(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) {
    // Parsers disagree on a backslash before an escaped pipe, so a space parts the two.
    absl::StrAppend(&row, " ", absl::StrReplaceAll(cell, {{"\\|", "\\ \\|"}, {"|", "\\|"}}), " |");
  }
  return row + "\n";
}

}  // namespace warpline::report::markdown
