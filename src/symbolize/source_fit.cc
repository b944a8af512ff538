#include "symbolize/source_fit.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"

namespace warpline::symbolize {
namespace {

using TextLines = std::vector<absl::string_view>;

TextLines LinesOf(std::string_view text) {
  return absl::StrSplit(absl::string_view(text.data(), text.size()), '\n');
}

bool HasCodeAt(const TextLines& lines, uint32_t number) {
  if (number == 0 || number > lines.size()) return false;
  const absl::string_view line = absl::StripAsciiWhitespace(lines[number - 1]);
  return !line.empty() && !absl::StartsWith(line, "//");
}

// A mangled name holds each of its words after the word's length.
bool DeclaresKernel(absl::string_view line, const std::string& mangled) {
  static const LazyRE2 kFunctionName{R"((\w+)\s*(?:[(<]|$))", RE2::Latin1};
  re2::StringPiece rest(line.data(), line.size());
  for (std::string word; RE2::FindAndConsume(&rest, *kFunctionName, &word);) {
    if (mangled == word || (mangled.starts_with("_Z") &&
                            absl::StrContains(mangled, absl::StrCat(word.size(), word)))) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool HasLinesOf(const SourceOutline& outline, std::string_view text) {
  const TextLines lines = LinesOf(text);
  return text.find('\0') == std::string_view::npos &&
         std::ranges::all_of(outline.lines, [&](uint32_t line) { return HasCodeAt(lines, line); });
}

bool FitsAsCuda(const SourceOutline& outline, std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  // Python that begins with the kernel's string has the same lines as the string.
  if (outline.kernels.empty() || !has("__global__") || has(R"(""")") || has("'''") ||
      !HasLinesOf(outline, text)) {
    return false;
  }
  const TextLines lines = LinesOf(text);
  return std::ranges::all_of(outline.kernels, [&](const SourceOutline::Kernel& kernel) {
    if (!HasCodeAt(lines, kernel.first_line) || !HasCodeAt(lines, kernel.last_line)) return false;
    const absl::string_view last = lines[kernel.last_line - 1];
    return DeclaresKernel(lines[kernel.first_line - 1], kernel.name) &&
           (absl::StrContains(last, "}") || absl::StrContains(last, "return"));
  });
}

bool FitsAsPython(const SourceOutline& outline, std::string_view text) {
  const TextLines lines = LinesOf(text);
  bool defines_kernel = false;
  for (const SourceOutline::Kernel& kernel : outline.kernels) {
    if (!HasCodeAt(lines, kernel.first_line)) return false;
    defines_kernel |= DeclaresKernel(lines[kernel.first_line - 1], kernel.name);
  }
  return text.find('\0') == std::string_view::npos && (defines_kernel || CompilesPython(text));
}

bool CompilesPython(std::string_view text) {
  static const LazyRE2 kMarks{R"((?m)^(\xef\xbb\xbf)?[ \t]*@[\w.]*\b(jit|kernel|func)\b|\.jit\()",
                              RE2::Latin1};
  return RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), *kMarks);
}

}  // namespace warpline::symbolize
