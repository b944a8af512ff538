#include "sampling/selector.h"

#include <re2/re2.h>

#include <future>
#include <thread>

#include "base/own_thread.h"
#include "cuda/problem.h"
#include "symbolize/demangle.h"

namespace warpline::sampling {

namespace {

std::string DemangleOnAnyThread(const std::string& mangled) {
  // The demangler's stack grows with the name, and a thread of the program's may have little.
  constexpr size_t kShortBytes = 512;
  if (mangled.size() <= kShortBytes) return symbolize::Demangle(mangled);
  std::packaged_task<std::string()> task([&] { return symbolize::Demangle(mangled); });
  StartOwnThread([&] { task(); }).join();
  return task.get_future().get();
}

}  // namespace

absl::Status ValidateOptions(const CollectOptions& options) {
  if (const RE2 pattern(options.kernel, RE2::Quiet); !pattern.ok()) {
    return cuda::Error("bad_option",
                       "The kernel pattern is no regular expression: " + pattern.error());
  }
  if (options.period != 0 && (options.period < 5 || options.period > 31)) {
    return cuda::Error("bad_option", "The period is an exponent from 5 to 31: N means 2^N cycles.");
  }
  return absl::OkStatus();
}

Selector::Selector(const CollectOptions& options)
    : pattern_(options.kernel.empty() ? nullptr : std::make_unique<RE2>(options.kernel)),
      skip_(options.skip),
      limit_(options.launches),
      paused_(options.manual_start) {}

Selector::~Selector() = default;

bool Selector::Matches(const std::string& mangled_name) const {
  return pattern_ == nullptr || RE2::PartialMatch(DemangleOnAnyThread(mangled_name), *pattern_);
}

}  // namespace warpline::sampling
