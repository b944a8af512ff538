#include "symbolize/names.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"
#include "symbolize/functor.h"

namespace warpline::symbolize {
namespace {

constexpr size_t kHintWidth = 30;
constexpr size_t kLeastFunctorWidth = 20;
constexpr std::string_view kLeftOut = "...";

// Drops the namespaces and tags that nobody wrote.
std::string WithoutNoise(std::string name) {
  static const RE2& noise = *new RE2(
      R"(\(anonymous namespace\)::|\b(?:_INTERNAL_\w+|_GLOBAL__N_\w+|(?:CUB|THRUST|_V)_\d+_\w+)"
      R"(|__\d|__cxx11|cudapy|__main__|_3clocals_3e)::|\[abi:[^\]]*\])",
      RE2::Latin1);
  RE2::GlobalReplace(&name, noise, "");
  return name;
}

// The qualified name with its template arguments.
std::string BareName(std::string_view mangled) {
  const auto name = DemangleWithoutSignature(mangled);
  if (name) return WithoutNoise(*name);
  // cuDNN wraps the words that say what a kernel does in some that all its kernels have.
  static const LazyRE2 kOfCudnn{R"(cudnn_generated_fort_native_(\w+?)(?:_kernel0_0)?)"};
  std::string plain(mangled);
  if (std::string purpose; RE2::FullMatch(plain, *kOfCudnn, &purpose)) return "cudnn_" + purpose;
  return plain;
}

bool IsWordCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

// The length of the `operator<<` or the like that `text` starts with, else 0.
size_t OperatorLength(std::string_view text) {
  constexpr std::string_view kKeyword = "operator";
  if (!text.starts_with(kKeyword)) return 0;
  for (const std::string_view symbol :
       {"()", "<=>", "<<=", ">>=", "->", "<<", ">>", "<=", ">=", "<", ">"}) {
    if (text.substr(kKeyword.size()).starts_with(symbol)) return kKeyword.size() + symbol.size();
  }
  return 0;
}

// Leaves out what is nested in more than `levels` brackets.
std::string Collapse(std::string_view name, size_t levels) {
  std::string out;
  size_t depth = 0;
  for (size_t i = 0; i < name.size();) {
    const size_t length = name[i] == 'o' ? std::max<size_t>(1, OperatorLength(name.substr(i))) : 1;
    const char c = name[i];
    if ((c == '>' || c == ')') && depth > 0) --depth;
    if (depth <= levels) {
      if (c == '>' && out.ends_with(' ')) out.pop_back();
      out += name.substr(i, length);
    }
    i += length;
    if ((c == '<' || c == '(') && depth++ == levels && !name.substr(i).starts_with(')')) {
      out += kLeftOut;
    }
  }
  return out;
}

// Cuts the middle out, between whole UTF-8 characters.
std::string Abridge(std::string text, size_t width) {
  if (text.size() <= width) return text;
  const auto inside_character = [&](size_t i) { return (text[i] & 0xc0) == 0x80; };
  size_t head = (width - kLeftOut.size()) / 2;
  size_t tail = text.size() - (width - kLeftOut.size() - head);
  while (head > 0 && inside_character(head)) --head;
  while (tail < text.size() && inside_character(tail)) ++tail;
  return text.replace(head, tail - head, kLeftOut);
}

// A generic kernel's own name with its functor, if it has one and there is room.
std::optional<std::string> WithFunctor(std::string_view bare) {
  const size_t open = bare.find('<');
  if (open == std::string_view::npos || Collapse(bare, 0).size() != open + 2 + kLeftOut.size()) {
    return std::nullopt;
  }
  const std::string_view functor = FindFunctor(bare.substr(open));
  const std::string_view scoped = bare.substr(0, open);
  const std::string_view kernel = scoped.substr(scoped.rfind(':') + 1);
  if (functor.empty() || kernel.size() > kShortNameWidth - kLeastFunctorWidth) return std::nullopt;
  return absl::StrCat(std::string(kernel), "<",
                      Abridge(std::string(functor), kShortNameWidth - kernel.size() - 2), ">");
}

std::string Shorten(std::string_view bare) {
  if (std::string name = Collapse(bare, 3); name.size() <= kShortNameWidth) return name;
  if (std::optional<std::string> name = WithFunctor(bare)) return *std::move(name);
  for (const size_t levels : {2, 1}) {
    if (std::string name = Collapse(bare, levels); name.size() <= kShortNameWidth) return name;
  }
  // Where there is room, the start of the arguments says more than none of them.
  const std::string outer = Collapse(bare, 1);
  if (const size_t open = outer.find('<');
      open < kShortNameWidth - kHintWidth && outer.ends_with('>')) {
    size_t end = kShortNameWidth - kLeftOut.size() - 1;
    while (end > open && (outer[end] & 0xc0) == 0x80) --end;
    const std::string start = outer.substr(0, end);
    const size_t nested = start.find_first_of("<(", open + 1);
    const size_t comma = start.substr(0, nested).rfind(", ");
    return start.substr(0, comma != std::string::npos ? comma + 2 : nested) + "...>";
  }
  // The library's name and the function's say more than the namespaces between them.
  std::string name = Collapse(bare, 0);
  if (name.size() <= kShortNameWidth) return name;
  const size_t first = name.find("::");
  size_t cut = first;
  while (cut != std::string::npos && first + 5 + name.size() - cut > kShortNameWidth) {
    const size_t next = name.find("::", cut + 2);
    if (next == std::string::npos) break;
    cut = next;
  }
  if (cut != first) {
    name.replace(first + 2, cut - first - 2, kLeftOut);
  }
  if (name.size() > kShortNameWidth && cut != first) name.erase(0, first + 2);
  return Abridge(std::move(name), kShortNameWidth);
}

// Libraries spell a kernel's parameters into one long word, so such a word is split further.
std::vector<std::string> Words(std::string_view text) {
  std::vector<std::string> words;
  for (auto at = text.begin(); at != text.end();) {
    const auto begin = std::find_if(at, text.end(), IsWordCharacter);
    at = std::find_if_not(begin, text.end(), IsWordCharacter);
    const std::string word(begin, at);
    const char separator = word.size() > kHintWidth ? '_' : ' ';
    for (const auto part : absl::StrSplit(word, separator, absl::SkipEmpty())) {
      words.emplace_back(part);
    }
  }
  return words;
}

struct Namesake {
  size_t index = 0;
  std::vector<std::string> words;  // Of its whole signature.
  std::string hint;
};

// Adds to each hint the first word in which the namesakes differ, and so on for those still alike.
void AddHints(std::span<Namesake> alike, size_t position, int hints_left) {
  if (alike.size() < 2 || hints_left == 0) return;
  const auto word = [&](const Namesake& namesake) -> std::string_view {
    return position < namesake.words.size() ? namesake.words[position] : std::string_view();
  };
  const auto differs_from = [&](const Namesake& first) {
    return [&](const Namesake& other) { return word(other) != word(first); };
  };
  for (; std::none_of(alike.begin(), alike.end(), differs_from(alike[0])); ++position) {
    if (word(alike[0]).empty()) return;
  }
  std::stable_sort(alike.begin(), alike.end(),
                   [&](const Namesake& a, const Namesake& b) { return word(a) < word(b); });
  for (auto begin = alike.begin(); begin != alike.end();) {
    const auto end = std::find_if(begin, alike.end(), differs_from(*begin));
    const std::string hint = Abridge(std::string(word(*begin)), kHintWidth);
    for (auto at = begin; at != end && !hint.empty(); ++at) {
      absl::StrAppend(&at->hint, at->hint.empty() ? "" : ", ", hint);
    }
    AddHints({begin, end}, position + 1, hints_left - 1);
    begin = end;
  }
}

// The lines of a kernel's settings, each under the name that it begins with.
std::vector<std::pair<std::string, std::string>> SettingsByName(std::string_view settings) {
  constexpr size_t kMostSettings = 256;
  std::vector<std::pair<std::string, std::string>> lines;
  for (const auto piece : absl::StrSplit(absl::string_view(settings.data(), settings.size()), '\n',
                                         absl::SkipEmpty())) {
    if (lines.size() == kMostSettings) break;
    const std::string line(piece);
    lines.emplace_back(line.substr(0, line.find_first_of("=:")), line);
  }
  return lines;
}

// Adds to each of the names at `indices` the settings in which those kernels differ. The types of
// arguments count only if `by_types` is set.
void AddSettings(const std::vector<size_t>& indices, std::span<const std::string_view> settings,
                 bool by_types, std::vector<std::vector<std::string>>& shown) {
  constexpr size_t kMostShown = 8;
  std::map<std::string, std::set<std::string>> lines_by_name;
  std::set<std::string> with_value;
  for (const size_t index : indices) {
    for (const auto& [name, line] : SettingsByName(settings[index])) {
      lines_by_name[name].insert(line);
      if (line[name.size()] == '=') with_value.insert(name);
    }
  }
  for (const size_t index : indices) {
    for (const auto& [name, line] : SettingsByName(settings[index])) {
      if (lines_by_name[name].size() > 1 && with_value.contains(name) != by_types &&
          shown[index].size() < kMostShown) {
        shown[index].push_back(Abridge(line, kHintWidth));
      }
    }
  }
}

void NameBySettings(std::span<const std::string_view> settings, std::vector<std::string>& names) {
  std::vector<std::vector<std::string>> shown(names.size());
  for (const bool by_types : {false, true}) {
    std::map<std::pair<std::string, std::vector<std::string>>, std::vector<size_t>> alike;
    for (size_t i = 0; i < names.size(); ++i) alike[{names[i], shown[i]}].push_back(i);
    for (const auto& [name, indices] : alike) AddSettings(indices, settings, by_types, shown);
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (!shown[i].empty()) absl::StrAppend(&names[i], " [", absl::StrJoin(shown[i], ", "), "]");
  }
}

// The words of a kernel's whole signature. It leaves out what would tell the reader nothing: the
// number and the call operator of a lambda, and the namespace of PyTorch's number types.
std::vector<std::string> SignatureWords(std::string_view mangled) {
  static const LazyRE2 kFiller{R"(#\d+\}|\boperator\(\)|\bc10::)", RE2::Latin1};
  std::string signature = WithoutNoise(Demangle(mangled));
  RE2::GlobalReplace(&signature, *kFiller, " ");
  return Words(signature);
}

}  // namespace

std::string ShortName(std::string_view mangled) { return Shorten(BareName(mangled)); }

std::vector<std::string> DistinctShortNames(std::span<const std::string> mangled,
                                            std::span<const std::string_view> settings) {
  std::vector<std::string> names;
  std::map<std::string, std::vector<Namesake>> groups;
  for (const std::string& name : mangled) {
    names.push_back(ShortName(name));
    groups[names.back()].push_back({.index = names.size() - 1});
  }
  for (auto& [name, group] : groups) {
    if (group.size() < 2) continue;
    for (Namesake& namesake : group) {
      namesake.words = SignatureWords(mangled[namesake.index]);
    }
    AddHints(group, 0, /*hints_left=*/4);
    for (const Namesake& namesake : group) {
      if (!namesake.hint.empty()) absl::StrAppend(&names[namesake.index], " [", namesake.hint, "]");
    }
  }
  if (!settings.empty()) NameBySettings(settings, names);
  // What no words tell apart is numbered.
  std::set<std::string> taken(names.begin(), names.end());
  std::map<std::string, int> uses;
  for (std::string& name : names) {
    int& number = uses[name];
    if (++number == 1) continue;
    while (!taken.insert(absl::StrCat(name, " #", number)).second) ++number;
    absl::StrAppend(&name, " #", number);
  }
  return names;
}

}  // namespace warpline::symbolize
