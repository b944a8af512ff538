#ifndef WARPLINE_REPORT_EXPORT_STACKS_H_
#define WARPLINE_REPORT_EXPORT_STACKS_H_

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "warpline/results.h"

namespace warpline::report {

struct StackFrame {
  std::string_view function;
  std::optional<Location> location;
};

// Calls `visit(frames, cost)` for each call site of `kernel`, with the frames that lead to it,
// outermost first, and its cost less its children's. The costs add up to the kernel's, and the
// outermost function is always Kernel::short_name.
void ForEachStack(const Kernel& kernel,
                  const std::function<void(const std::vector<StackFrame>&, const Cost&)>& visit);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_EXPORT_STACKS_H_
