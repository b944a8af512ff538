#include "sampling/selector.h"

#include <cxxabi.h>
#include <re2/re2.h>

#include <cstdlib>

#include "sampling/problem.h"

namespace warpline::sampling {

absl::Status ValidateOptions(const CollectOptions& options) {
  if (const RE2 pattern(options.kernel, RE2::Quiet); !pattern.ok()) {
    return Error("bad_option", "The kernel pattern is no regular expression: " + pattern.error());
  }
  if (options.period != 0 && (options.period < 5 || options.period > 31)) {
    return Error("bad_option", "The period is an exponent from 5 to 31: N means 2^N cycles.");
  }
  return absl::OkStatus();
}

Selector::Selector(const CollectOptions& options)
    : pattern_(options.kernel.empty() ? nullptr : std::make_unique<RE2>(options.kernel)),
      skip_(options.skip),
      limit_(options.launches),
      manual_(options.manual_start),
      paused_(options.manual_start) {}

Selector::~Selector() = default;

bool Selector::Matches(const std::string& mangled_name) const {
  if (pattern_ == nullptr) return true;
  // Without the prefix, a kernel named "f" would demangle to "float".
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      mangled_name.starts_with("_Z")
          ? abi::__cxa_demangle(mangled_name.c_str(), nullptr, nullptr, nullptr)
          : nullptr,
      &std::free);
  return RE2::PartialMatch(demangled != nullptr ? demangled.get() : mangled_name.c_str(),
                           *pattern_);
}

}  // namespace warpline::sampling
