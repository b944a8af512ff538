#include "attribution/model/analysis.h"

#include <algorithm>

namespace warpline::model {

std::vector<Cost> CallSiteCosts(const Kernel& kernel) {
  std::vector<Cost> costs(kernel.call_sites.size(), kernel.zero_cost);
  for (const Instruction& instruction : kernel.instructions) {
    costs[instruction.call_site].Add(instruction.cost);
  }
  for (size_t i = costs.size(); i-- > 0;) {
    if (const std::optional<uint32_t> parent = kernel.call_sites[i].parent) {
      costs[*parent].Add(costs[i]);
    }
  }
  if (const std::optional<uint32_t> site = kernel.call_site_with_all_time) {
    costs[*site].time = kernel.cost.time;
  }
  return costs;
}

std::string HowToGetMoreSamples(std::optional<uint32_t> better_period) {
  if (!better_period) return "Launch it more often.";
  return "Launch it more often, or run again with --period " + std::to_string(*better_period) + ".";
}

uint64_t EffectiveSamples(uint64_t samples, double effective_sample_fraction) {
  if (samples == 0 || effective_sample_fraction >= 1) return samples;
  return std::max<uint64_t>(1, Round(static_cast<double>(samples) * effective_sample_fraction));
}

}  // namespace warpline::model
