// The functions that python/warpline/_native.py calls through ctypes. They are private to the
// package, which always ships with its own copy of this library.
//
// Most return a new Reply, or null if there is no memory for one. A Reply holds a status and a
// value, and is also the handle by which later calls name a profiler or a profile. The caller frees
// it. Lists of strings end with null. Any thread may call any function, and no exception leaves
// one.

#include <chrono>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "api/python/keywords.h"
#include "api/source_root.h"
#include "cuda/attach.h"
#include "cuda/problem.h"
#include "report/diff.h"
#include "report/page/html.h"
#include "report/text.h"
#include "warpline/comparison.h"
#include "warpline/warpline.h"

namespace warpline::api {

struct Reply {
  Status status;
  std::string text;
  std::optional<Profile> profile;
  std::mutex profiler_mutex;  // ctypes lets several of Python's threads in at once.
  std::optional<Profiler> profiler;
};

namespace {

// Returns the Reply that `fill` fills. `fill` returns its status.
template <typename Fill>
Reply* MakeReply(Fill fill) try {
  auto reply = std::make_unique<Reply>();
  try {
    reply->status = fill(*reply);
  } catch (const std::exception& error) {
    reply->status = {"internal_error", std::string("warpline failed: ") + error.what()};
  }
  if (!reply->status) reply->text = report::Printable(reply->status.message);
  return reply.release();
} catch (const std::bad_alloc&) {
  return nullptr;
}

template <typename Fill>
Reply* WithKeywords(const char* const* words, Fill fill) {
  return MakeReply([&](Reply& reply) {
    const Result<Keywords> keywords = ParseKeywords(words);
    return keywords ? fill(reply, *keywords) : keywords.status();
  });
}

template <typename Fill>
Reply* WithProfiler(Reply* started, Fill fill) {
  return MakeReply([&](Reply& reply) {
    const std::lock_guard lock(started->profiler_mutex);
    return fill(reply, started->profiler.value());
  });
}

template <typename T>
Status Keep(Result<T> result, std::optional<T>& value) {
  value.emplace(std::move(*result));
  return result.status();
}

// Returns a Reply with the text that `write` writes.
template <typename Write>
Reply* WithText(const char* const* words, Write write) {
  return WithKeywords(words, [&](Reply& reply, const Keywords& keywords) {
    std::ostringstream out;
    write(out, keywords.report);
    if (!out) return Status{"internal_error", "There is no memory for this report."};
    reply.text = std::move(out).str();
    return Status{};
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are C symbols.
extern "C" {

// The code is empty on success. After a failure, the text is the cause and the remedy.
WARPLINE_EXPORT const char* warpline_python_code(const Reply* reply) {
  return reply->status.code.c_str();
}
WARPLINE_EXPORT const char* warpline_python_text(const Reply* reply) { return reply->text.c_str(); }
WARPLINE_EXPORT void warpline_python_free(Reply* reply) { delete reply; }

WARPLINE_EXPORT void warpline_python_push_range(const char* name) { PushRange(name); }
WARPLINE_EXPORT void warpline_python_pop_range() { PopRange(); }

WARPLINE_EXPORT Reply* warpline_python_reset_cupti() {
  return MakeReply([](Reply&) {
    const absl::Status status = cuda::ResetCupti(std::chrono::seconds(5));
    if (status.ok()) return Status{};
    const recording::Problem problem = cuda::ToProblem(status);
    return Status{problem.code, problem.message};
  });
}

WARPLINE_EXPORT Reply* warpline_python_start(const char* const* words) {
  return WithKeywords(words, [](Reply& reply, const Keywords& keywords) {
    return Keep(Profiler::Start(keywords.options), reply.profiler);
  });
}

WARPLINE_EXPORT Reply* warpline_python_pause(Reply* started) {
  return WithProfiler(started, [](Reply&, Profiler& profiler) { return profiler.Pause(); });
}

WARPLINE_EXPORT Reply* warpline_python_resume(Reply* started) {
  return WithProfiler(started, [](Reply&, Profiler& profiler) { return profiler.Resume(); });
}

WARPLINE_EXPORT Reply* warpline_python_stop(Reply* started) {
  return WithProfiler(started, [](Reply& reply, Profiler& profiler) {
    return Keep(profiler.Stop(), reply.profile);
  });
}

WARPLINE_EXPORT Reply* warpline_python_run_twice(void (*work)(), const char* const* words) {
  return WithKeywords(words, [&](Reply& reply, const Keywords& keywords) {
    return Keep(Profiler::RunTwice(work, keywords.options), reply.profile);
  });
}

WARPLINE_EXPORT Reply* warpline_python_load(const char* const* paths, const char* const* words) {
  return WithKeywords(words, [&](Reply& reply, const Keywords& keywords) {
    std::vector<std::string> files;
    for (; *paths != nullptr; ++paths) files.emplace_back(*paths);
    AnalysisOptions analysis = keywords.options.analysis;
    analysis.kernel = keywords.options.kernel;
    return Keep(Profile::LoadAll(files, analysis), reply.profile);
  });
}

WARPLINE_EXPORT Reply* warpline_python_save(const Reply* finished, const char* path) {
  return MakeReply([&](Reply&) { return finished->profile.value().Save(path); });
}

WARPLINE_EXPORT Reply* warpline_python_report(const Reply* finished, const char* format,
                                              const char* const* words) {
  return WithText(words, [&](std::ostream& out, const ReportOptions& options) {
    const std::map<std::string, decltype(&Profile::WriteJson)> writers = {
        {"text", &Profile::WriteHotspots}, {"listing", &Profile::WriteListing},
        {"json", &Profile::WriteJson},     {"markdown", &Profile::WriteMarkdown},
        {"sarif", &Profile::WriteSarif},   {"html", &Profile::WritePage}};
    (finished->profile.value().*writers.at(format))(out, options);
  });
}

WARPLINE_EXPORT Reply* warpline_python_diff(const Reply* before, const Reply* after,
                                            const char* format, const char* const* words) {
  return WithText(words, [&](std::ostream& out, const ReportOptions& options) {
    const Profile& old_profile = before->profile.value();
    const Profile& new_profile = after->profile.value();
    const Comparison comparison = Compare(old_profile, new_profile);
    if (std::string_view(format) == "json") {
      report::WriteDiffJson(out, comparison, options);
    } else if (std::string_view(format) == "html") {
      report::WriteComparisonHtml(out, comparison, old_profile.results(), new_profile.results());
    } else if (std::string_view(format) == "markdown") {
      const Results& results = new_profile.results();
      report::WriteDiffMarkdown(out, comparison, results, WithSourceRoot(options, results));
    } else {
      report::WriteDiffText(out, comparison, options);
    }
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace warpline::api
