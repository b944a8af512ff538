#include "attribution/source/evidence.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "symbolize/source_fit.h"

namespace warpline::attribution {
namespace {

std::string ExtensionOf(const std::string& path) {
  return absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
}

}  // namespace

bool NamesFunction(const std::string& text, std::string_view short_name) {
  std::string_view word = short_name.substr(0, short_name.find_first_of("<("));
  word = word.substr(0, word.find("::{"));
  if (const size_t scope = word.rfind(':'); scope != word.npos) word.remove_prefix(scope + 1);
  if (word.empty()) return false;
  const auto is_letter = [&](size_t at) {
    return at < text.size() && (absl::ascii_isalnum(text[at]) || text[at] == '_');
  };
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + word.size())) {
    if ((at == 0 || !is_letter(at - 1)) && !is_letter(at + word.size())) return true;
  }
  return false;
}

bool HasSourceExtension(const std::string& path) {
  static constexpr std::array<std::string_view, 19> kExtensions{
      ".c",   ".cc",  ".cpp", ".cu",  ".cuf", ".cuh", ".cxx", ".f90", ".h",  ".hh",
      ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".jl",  ".py",  ".rs",  ".tpp"};
  return std::ranges::find(kExtensions, ExtensionOf(path)) != kExtensions.end();
}

bool IsGpuCode(const std::string& path, const std::string& text) {
  const std::string extension = ExtensionOf(path);
  if (extension == ".cu" || extension == ".cuh") return true;
  if (extension == ".py") return symbolize::CompilesPython(text);
  return RE2::PartialMatch(text, RE2(R"(\b__(global|device)__\b)", RE2::Latin1));
}

bool Includes(const std::string& text, const std::string& path) {
  const std::string name = RE2::QuoteMeta(std::filesystem::path(path).filename().string());
  return RE2::PartialMatch(
      text, RE2(R"(#[ \t]*include[ \t]*["<]([^\n">]*/)?)" + name + "[\">]", RE2::Latin1));
}

bool ShowsItselfAsSource(const std::string& path, const std::string& text, bool names_function) {
  return IsGpuCode(path, text) || (names_function && HasSourceExtension(path));
}

}  // namespace warpline::attribution
