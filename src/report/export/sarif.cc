// Findings in the Static Analysis Results Interchange Format, version 2.1.0.

#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "report/finding_titles.h"
#include "report/json_writer.h"
#include "report/paths.h"
#include "report/phrases.h"
#include "report/report.h"
#include "report/selection.h"
#include "report/sources.h"
#include "report/text.h"

namespace warpline::report {
namespace {

constexpr char kSourceRootId[] = "%SRCROOT%";

// A line of a kernel or of the host.
struct SarifPlace {
  std::string path;
  uint32_t line = 0;
  std::string text;  // Empty if unknown.
};

struct SarifResult {
  const Kernel* kernel = nullptr;
  const Finding* finding = nullptr;
  std::optional<SarifPlace> place;
  std::vector<SarifPlace> same_fault;
  std::string fingerprint;
};

// In a message, braces stand for arguments and brackets make links.
std::string SarifMessage(const std::string& text) {
  return absl::StrReplaceAll(
      Printable(text), {{"{", "{{"}, {"}", "}}"}, {"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}});
}

std::string PercentEncoded(const std::string& path) {
  std::string uri;
  for (const char byte : path) {
    if (absl::ascii_isalnum(byte) ||
        std::string_view("/-._~").find(byte) != std::string_view::npos) {
      uri += byte;
    } else {
      absl::StrAppendFormat(&uri, "%%%02X", static_cast<unsigned char>(byte));
    }
  }
  return uri;
}

// Finds where each finding belongs, and what identifies it from one run to the next.
class SarifCollector {
 public:
  explicit SarifCollector(const Results& results) : results_(results), sources_(results.files) {}

  std::vector<SarifResult> Collect(size_t top) {
    std::vector<SarifResult> all;
    for (const Kernel& kernel : Top(results_.kernels, top)) {
      for (const Finding& finding : kernel.findings) {
        SarifResult& result =
            all.emplace_back(SarifResult{&kernel, &finding, PlaceOf(kernel, finding)});
        for (const uint32_t index : finding.other_lines) {
          if (const auto& at = kernel.lines[index].location)
            result.same_fault.push_back(PlaceAt(*at));
        }
      }
    }
    AddFingerprints(all);
    return all;
  }

 private:
  SarifPlace PlaceAt(const Location& at) {
    return {results_.files[at.file].path, at.line, sources_.Text(at)};
  }

  bool IsUsers(const std::optional<Location>& at) const {
    return at && results_.files[at->file].is_user_code;
  }

  // Review tools show only what is in the repository, so the user's own code is preferred.
  std::optional<SarifPlace> PlaceOf(const Kernel& kernel, const Finding& finding) {
    const std::optional<Location> own =
        finding.line ? kernel.lines[*finding.line].location : std::nullopt;
    if (own && IsUsers(own)) return PlaceAt(*own);
    if (auto place = FirstUserLine(kernel)) return place;
    if (auto place = UserCaller(kernel)) return place;
    return own ? std::optional(PlaceAt(*own)) : std::nullopt;
  }

  // The first line of the function that has the hottest of the user's lines. Unlike that line, it
  // stays the same from run to run.
  std::optional<SarifPlace> FirstUserLine(const Kernel& kernel) {
    std::optional<Location> first;
    std::string function;
    for (const uint32_t index : LinesByCausedTime(kernel)) {
      const Line& line = kernel.lines[index];
      if (!line.location || !IsUsers(line.location)) continue;
      if (!first) function = line.function;
      if (!first || (line.function == function && line.location->file == first->file &&
                     line.location->line < first->line)) {
        first = line.location;
      }
    }
    return first ? std::optional(PlaceAt(*first)) : std::nullopt;
  }

  std::optional<SarifPlace> UserCaller(const Kernel& kernel) const {
    for (const Caller& caller : kernel.callers) {
      for (const uint32_t index : caller.frames) {
        const HostFrame& frame = results_.host_frames[index];
        if (frame.is_user_code && frame.line != 0) {
          return SarifPlace{frame.file, frame.line, Printable(frame.text)};
        }
      }
    }
    return std::nullopt;
  }

  // A fingerprint leaves out figures, folders and, if the line's text is known, line numbers.
  // Findings that are still alike are counted in the order of the source.
  static void AddFingerprints(std::vector<SarifResult>& all) {
    std::vector<SarifResult*> in_source_order;
    in_source_order.reserve(all.size());
    for (SarifResult& result : all) in_source_order.push_back(&result);
    std::ranges::stable_sort(in_source_order, {}, [](const SarifResult* result) {
      return std::tuple(result->place ? result->place->line : 0, result->kernel->short_name);
    });
    std::map<uint64_t, size_t> seen;
    for (SarifResult* result : in_source_order) {
      std::string identity = absl::StrCat(result->finding->kind, "\n", result->kernel->name);
      if (const std::optional<SarifPlace>& place = result->place; place && result->finding->line) {
        std::string text = place->text.empty() ? absl::StrCat(place->line) : place->text;
        std::erase(text, ' ');
        absl::StrAppend(&identity, "\n", std::string(BaseName(place->path)), "\n", text);
      }
      const uint64_t hash =
          crc32_z(0, reinterpret_cast<const Bytef*>(identity.data()), identity.size());
      result->fingerprint = absl::StrFormat("%08x:%d", hash, ++seen[hash]);
    }
  }

  const Results& results_;
  Sources sources_;
};

class SarifWriter {
 public:
  SarifWriter(std::ostream& out, const Results& results, const ReportOptions& options)
      : json_(out),
        results_(results),
        root_(options.source_root),
        all_(SarifCollector(results).Collect(options.top)) {}

  void Write() {
    json_.Object([&] {
      json_.Field("version", "2.1.0");
      json_.Field("$schema", "https://json.schemastore.org/sarif-2.1.0.json");
      json_.Key("runs").Array([&] { json_.Object([&] { WriteRun(); }); });
    });
  }

 private:
  void WriteMessage(std::string_view key, const std::string& text) {
    json_.Key(key).Object([&] { json_.Field("text", SarifMessage(text)); });
  }

  void WriteRun() {
    json_.Key("tool").Object([&] { json_.Key("driver").Object([&] { WriteDriver(); }); });
    json_.Key("originalUriBaseIds").Object([&] {
      json_.Key(kSourceRootId).Object([&] {
        WriteMessage("description", "The root of the repository.");
      });
    });
    json_.Key("invocations").Array([&] { json_.Object([&] { WriteInvocation(); }); });
    json_.Key("results").Objects(all_, [&](const SarifResult& result) { WriteResult(result); });
  }

  void WriteDriver() {
    std::map<std::string, std::string> fix_by_kind;
    for (const SarifResult& result : all_)
      fix_by_kind.emplace(result.finding->kind, result.finding->fix);
    json_.Field("name", "warpline");
    json_.Field("semanticVersion", WARPLINE_VERSION);
    json_.Key("rules").Objects(fix_by_kind, [&](const auto& rule) {
      const std::string title = FindingTitle(rule.first);
      json_.Field("id", rule.first);
      WriteMessage("shortDescription", title);
      WriteMessage("fullDescription", title);
      WriteMessage("help", rule.second.empty() ? title : rule.second);
      json_.Key("properties").Object([&] {
        json_.Key("tags").Array([&] { json_.Value("performance"); });
      });
    });
  }

  void WriteInvocation() {
    // Otherwise a run that saw nothing would seem to have mended every earlier finding.
    json_.Field("executionSuccessful", !results_.kernels.empty());
    json_.Key("toolExecutionNotifications").Objects(results_.warnings, [&](const Warning& warning) {
      json_.Key("descriptor").Object([&] { json_.Field("id", warning.code); });
      json_.Field("level", warning.is_note ? "note" : "warning");
      WriteMessage("message", warning.message);
    });
  }

  void WriteResult(const SarifResult& result) {
    constexpr double kLeastWarnedSpeedup = 1.05;
    const Kernel& kernel = *result.kernel;
    const Finding& finding = *result.finding;
    const bool minor =
        finding.has_estimate && finding.estimated_total_speedup < kLeastWarnedSpeedup;
    json_.Field("ruleId", finding.kind);
    json_.Field("level", minor ? "note" : "warning");
    WriteMessage("message", absl::StrCat("In ", kernel.short_name, ": ",
                                         FindingAndWorthText(results_, kernel, finding),
                                         finding.fix.empty() ? "" : " ", finding.fix));
    json_.Key("locations").Array([&] { json_.Object([&] { WriteLocation(result); }); });
    size_t id = 0;
    json_.Key("relatedLocations").Objects(result.same_fault, [&](const SarifPlace& place) {
      json_.Field("id", ++id);
      WritePlace(place);
      WriteMessage("message", "This line has the same fault.");
    });
    json_.Key("partialFingerprints").Object([&] {
      json_.Field("warplineFinding/v1", result.fingerprint);
    });
    json_.Key("properties").Object([&] {
      json_.Field("estimated_speedup", SpeedupOf(finding));
      json_.Field("estimated_total_speedup", TotalSpeedupOf(finding));
    });
  }

  void WriteLocation(const SarifResult& result) {
    if (result.place) WritePlace(*result.place);
    json_.Key("logicalLocations").Array([&] {
      json_.Object([&] {
        json_.Field("kind", "function");
        json_.Field("name", result.kernel->short_name);
        json_.Field("fullyQualifiedName", result.kernel->name);
        json_.Field("decoratedName", result.kernel->mangled_name);
      });
    });
  }

  void WritePlace(const SarifPlace& place) {
    json_.Key("physicalLocation").Object([&] {
      json_.Key("artifactLocation").Object([&] { WriteUri(place.path); });
      if (place.line == 0) return;
      json_.Key("region").Object([&] {
        json_.Field("startLine", place.line);
        if (!place.text.empty())
          json_.Key("snippet").Object([&] { json_.Field("text", place.text); });
      });
    });
  }

  void WriteUri(const std::string& path) {
    if (const std::optional<std::string> within = PathWithin(path, root_)) {
      json_.Field("uri", PercentEncoded(*within));
      json_.Field("uriBaseId", kSourceRootId);
      return;
    }
    const std::string normal = std::filesystem::path(path).lexically_normal();
    json_.Field("uri", (normal.starts_with('/') ? "file://" : "") + PercentEncoded(normal));
  }

  JsonWriter json_;
  const Results& results_;
  const std::string& root_;
  const std::vector<SarifResult> all_;
};

}  // namespace

void WriteSarif(std::ostream& out, const Results& results, const ReportOptions& options) {
  SarifWriter(out, results, options).Write();
}

}  // namespace warpline::report
