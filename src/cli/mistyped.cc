#include "cli/mistyped.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace warpline::cli {
namespace {

// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& fewest = edits[i][j];
      if (i == 0 || j == 0) {
        fewest = i + j;
        continue;
      }
      fewest = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                         edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        fewest = std::min(fewest, edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits[a.size()][b.size()];
}

// In lower case, and without the dashes of a flag.
std::string BareWord(const std::string& word) {
  return absl::AsciiStrToLower(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

bool IsFlag(const std::string& word) { return word.size() > 1 && word[0] == '-' && word != "--"; }

}  // namespace

std::string DidYouMean(const std::string& typed, const std::vector<std::string>& names) {
  const std::string word = BareWord(typed);
  // A third of a word may be wrong. The beginning of a name counts as the furthest match.
  const size_t most_edits = word.size() / 3;
  std::string suggestion;
  size_t fewest = most_edits + 1;
  for (const std::string& name : names) {
    const std::string bare = BareWord(name);
    size_t edits = EditDistance(word, bare);
    if (word.size() >= 3 && bare.starts_with(word)) edits = std::min(edits, most_edits);
    if (edits < fewest) {
      fewest = edits;
      suggestion = absl::StrCat(" Did you mean `", name, "`?");
    }
  }
  return suggestion;
}

std::string UnknownCommand(const std::string& word, const std::vector<Command>& commands) {
  std::vector<std::string> names = {"--help", "--version"};
  for (const Command& command : commands) names.push_back(command.name);
  std::string hint = DidYouMean(word, names);
  if (absl::EndsWithIgnoreCase(word, ".wlp")) {
    hint = absl::StrCat(" To see a recording, use `warpline report ", word, "`.");
  } else if (absl::StrContains(word, '/') && !IsFlag(word)) {
    hint = absl::StrCat(" To profile a program, use `warpline run -- ", word, "`.");
  } else if (hint.empty() && IsFlag(word)) {
    hint = " Flags come after the command.";
  }
  return absl::StrCat("`", word, "` is not a command.", hint);
}

std::string UnusedArguments(const std::vector<std::string>& words, const Command& command) {
  const auto unknown = std::ranges::find_if(words, IsFlag);
  if (unknown == words.end()) {
    return absl::StrCat("`", command.name, "` got too many arguments: ", absl::StrJoin(words, " "));
  }
  std::vector<std::string> names = {"--help"};
  for (const Flag& flag : command.flags) {
    if (!IsFlag(flag.names)) continue;
    for (const auto name : absl::StrSplit(flag.names, ',')) names.emplace_back(name);
  }
  const std::string typed = unknown->substr(0, unknown->find('='));
  return absl::StrCat("`", command.name, "` has no flag `", typed, "`.", DidYouMean(typed, names));
}

}  // namespace warpline::cli
