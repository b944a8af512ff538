#include "api/python/keywords.h"

#include <charconv>
#include <chrono>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace warpline::api {
namespace {

struct Keyword {
  std::string takes;  // It completes "NAME takes".
  std::function<bool(const std::string& value)> store;
};

template <typename T>
bool ParseWithin(const std::string& text, T most, T& number) {
  const char* const end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, number);
  return result.ec == std::errc() && result.ptr == end && number >= T{} && number <= most;
}

template <typename T>
Keyword WholeNumber(T& field, T most = std::numeric_limits<T>::max()) {
  return {absl::StrCat("a whole number from 0 to ", most),
          [&field, most](const std::string& value) { return ParseWithin(value, most, field); }};
}

Keyword AnyText(std::string& field) {
  return {"any text", [&field](const std::string& value) {
            field = value;
            return true;
          }};
}

Keyword Seconds(std::chrono::milliseconds& field) {
  return {"seconds from 0 to 1000000", [&field](const std::string& value) {
            double seconds = 0;
            if (!ParseWithin(value, 1e6, seconds)) return false;
            field = std::chrono::round<std::chrono::milliseconds>(
                std::chrono::duration<double>(seconds));
            return true;
          }};
}

template <typename T>
Keyword Choice(T& field, const std::map<std::string, T>& choices) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  return {"one of " + absl::StrJoin(names, ", "), [&field, choices](const std::string& value) {
            const auto chosen = choices.find(value);
            if (chosen != choices.end()) field = chosen->second;
            return chosen != choices.end();
          }};
}

Keyword Switch(bool& field, bool if_true = true) {
  return Choice(field, {{"True", if_true}, {"False", !if_true}});
}

// To add an option, give it a row here and a field in python/warpline/_options.py.
std::map<std::string, Keyword> KeywordsOf(Options& options, ReportOptions& report) {
  AnalysisOptions& analysis = options.analysis;
  return {
      {"collect", Choice(options.collect, {{"lines", Collect::kLines},
                                           {"timeline", Collect::kTimeline},
                                           {"samples", Collect::kSamples}})},
      {"kernel", AnyText(options.kernel)},
      {"skip", WholeNumber(options.skip)},
      {"launches", WholeNumber(options.launches)},
      {"start", Choice(options.manual_start, {{"auto", false}, {"manual", true}})},
      {"period", WholeNumber(options.period, 31U)},
      {"count", Choice(options.count, {{"auto", Count::kAuto},
                                       {"with-lines", Count::kWithLines},
                                       {"all", Count::kAll},
                                       {"none", Count::kNone}})},
      {"count_launch", WholeNumber(options.count_launch)},
      {"count_budget", Seconds(options.count_budget)},
      {"no_sources", Switch(options.embed_sources, false)},
      {"no_callers", Switch(options.callers, false)},
      {"inline", Choice(analysis.inline_view, {{"user", InlineView::kUser},
                                               {"leaf", InlineView::kLeaf},
                                               {"outer", InlineView::kOuter}})},
      {"source_map",
       {"OLD=NEW",
        [&](const std::string& value) {
          const size_t equals = value.find('=');
          if (equals == std::string::npos) return false;
          analysis.source_map.emplace_back(value.substr(0, equals), value.substr(equals + 1));
          return true;
        }}},
      {"by", Choice(report.by, {{"kernel", RankBy::kKernel},
                                {"caller", RankBy::kCaller},
                                {"range", RankBy::kRange}})},
      {"source_root", AnyText(report.source_root)},
      {"top", WholeNumber(report.top)},
      {"width", WholeNumber(report.width, size_t{10000})},
      {"color", Switch(report.color)},
      {"instructions", Switch(report.instructions)},
  };
}

}  // namespace

Result<Keywords> ParseKeywords(const char* const* words) {
  const auto failed = [](std::string why) {
    return Result<Keywords>({}, {"bad_option", std::move(why)});
  };
  Keywords parsed;
  // A notebook keeps what it has shown, and is passed on.
  parsed.options.analysis.for_sharing = true;
  const std::map<std::string, Keyword> keywords = KeywordsOf(parsed.options, parsed.report);
  for (; *words != nullptr; ++words) {
    const std::string word = *words;
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const std::string value = word.substr(equals + 1);
    const auto keyword = keywords.find(name);
    if (keyword == keywords.end()) return failed(absl::StrCat("There is no option ", name, "."));
    if (!keyword->second.store(value)) {
      return failed(absl::StrCat(name, " takes ", keyword->second.takes, ", not '", value, "'."));
    }
  }
  return Result<Keywords>(std::move(parsed));
}

}  // namespace warpline::api
