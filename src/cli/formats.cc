#include "cli/formats.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/command.h"

namespace warpline::cli {
namespace {

struct Extension {
  std::string_view format;
  const char* ending;
};

// A format's usual extension comes first.
constexpr auto kExtensions = std::to_array<Extension>({
    {"text", ".txt"},
    {"json", ".json"},
    {"csv", ".csv"},
    {"html", ".html"},
    {"html", ".htm"},
    {"markdown", ".md"},
    {"markdown", ".markdown"},
    {"sarif", ".sarif"},
    {"sarif", ".sarif.json"},
    {"pprof", ".pprof"},
    {"pprof", ".prof"},
    {"pprof", ".pb"},
    {"pprof", ".pb.gz"},
    {"folded", ".folded"},
    {"folded", ".txt"},
    {"perfetto", ".perfetto"},
    {"perfetto", ".json"},
});

// Whether plain text is what anyone would expect in a file of this name, such as "report.2".
bool SuitsText(const std::string& path) {
  const std::string extension =
      absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
  return std::ranges::none_of(extension, absl::ascii_isalpha) || extension == ".text" ||
         extension == ".log" || extension == ".out";
}

std::string UsualExtension(const std::string& format) {
  return std::ranges::find(kExtensions, format, &Extension::format)->ending;
}

}  // namespace

bool HasExtensionOf(const std::string& format, const std::string& path) {
  return std::ranges::any_of(kExtensions, [&](const Extension& each) {
    return each.format == format && absl::EndsWithIgnoreCase(path, each.ending);
  });
}

std::string OutputFormat(const std::string& chosen, const std::string& path,
                         const std::vector<std::string>& formats) {
  if (!chosen.empty()) return chosen;
  if (SuitsText(path) || HasExtensionOf("text", path)) return "text";
  std::vector<std::string> known = {UsualExtension("text")};
  for (const std::string& format : formats) {
    if (HasExtensionOf(format, path)) return format;
    known.push_back(UsualExtension(format));
  }
  Warn(absl::StrCat(path, " gets plain text, because this command ",
                    formats.empty()
                        ? "writes nothing else. `warpline report` has other formats."
                        : absl::StrCat("has no format with that extension.\nUse one of ",
                                       absl::StrJoin(known, " "), ", or choose with --format.")));
  return "text";
}

void WarnIfNamedAsReport(const std::string& path) {
  if (std::ranges::any_of(kExtensions, [&](const Extension& each) {
        return absl::EndsWithIgnoreCase(path, each.ending);
      })) {
    Warn(absl::StrCat(path, " gets a recording, which is not a report.\nTo make a report of a ",
                      "recording, use `warpline report FILE.wlp -o ", path, "`."));
  }
}

}  // namespace warpline::cli
