#include "report/export/stacks.h"

#include <algorithm>

#include "warpline/figures.h"

namespace warpline::report {

void ForEachStack(const Kernel& kernel,
                  const std::function<void(const std::vector<StackFrame>&, const Cost&)>& visit) {
  const std::vector<CallSite>& sites = kernel.call_sites;
  const SelfCosts costs = SelfCostsOf(kernel);
  std::vector<StackFrame> frames = {{kernel.short_name}};
  visit(frames, costs.elsewhere);
  for (uint32_t i = 0; i < sites.size(); ++i) {
    frames.clear();
    for (std::optional<uint32_t> at = i; at; at = sites[*at].parent) {
      frames.push_back({sites[*at].function, sites[*at].location});
    }
    if (frames.back().function != kernel.short_name) frames.push_back({kernel.short_name});
    std::reverse(frames.begin(), frames.end());
    visit(frames, costs.by_call_site[i]);
  }
}

}  // namespace warpline::report
