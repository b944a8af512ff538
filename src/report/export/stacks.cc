#include "report/export/stacks.h"

#include <algorithm>
#include <map>

#include "warpline/figures.h"

namespace warpline::report {

std::vector<HostPath> HostPathsOf(const Results& results, const Kernel& kernel, bool by_range) {
  std::map<std::pair<std::vector<HostPath::Frame>, std::string_view>, HostPath> distinct;
  uint64_t unknown_ns = kernel.cost.time_ns;
  for (const Caller& caller : kernel.callers) {
    HostPath path;
    for (size_t i = caller.frames.size(); i-- > 0;) {
      const HostFrame& frame = results.host_frames[caller.frames[i]];
      if (frame.is_framework) continue;
      path.frames.push_back(
          {frame.function, frame.line != 0 ? frame.file : std::string_view(), frame.line});
    }
    for (const std::string* name : {&caller.autograd_node, &caller.operator_name}) {
      if (!name->empty()) path.frames.push_back({*name});
    }
    if (by_range && !caller.ranges.empty()) path.range = caller.ranges.back();
    HostPath& sum = distinct.try_emplace({path.frames, path.range}, path).first->second;
    sum.time_ns += caller.time_ns;
    sum.apportioned |= caller.apportioned;
    unknown_ns -= caller.time_ns;
  }
  if (unknown_ns > 0 || distinct.empty()) distinct[{}].time_ns += unknown_ns;
  std::vector<HostPath> paths;
  paths.reserve(distinct.size());
  for (auto& [key, path] : distinct) paths.push_back(std::move(path));
  return paths;
}

PathShares::PathShares(const std::vector<HostPath>& paths) {
  std::vector<double> weights;
  weights.reserve(paths.size());
  for (const HostPath& path : paths)
    weights.push_back(std::max(1.0, static_cast<double>(path.time_ns)));
  portions_ = model::PortionsInTurn(weights);
}

std::vector<uint64_t> PathShares::Of(uint64_t value) {
  std::vector<uint64_t> shares;
  for (model::Portion& portion : portions_) value -= shares.emplace_back(portion.Of(value));
  return shares;
}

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
