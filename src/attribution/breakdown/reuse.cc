#include "attribution/breakdown/reuse.h"

#include <algorithm>
#include <numeric>
#include <string>

namespace warpline::attribution {

void FindReuse(std::span<const Section* const> sections, model::Kernel& kernel) {
  namespace studied = recording::studied;
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    const model::Instruction& instruction = kernel.instructions[index];
    const model::Counts& counts = instruction.cost.counts;
    const Section& section = *sections[instruction.function];
    const bool copies =
        instruction.opcode.starts_with("UBLK") || instruction.opcode.starts_with("UTMA");
    if (section.emulated == nullptr || (counts.OrZero(model::kGlobalSectors) == 0 && !copies))
      continue;
    const auto sectors = [&](const std::string& metric) {
      const std::map<uint32_t, uint64_t>& by_pc = section.Studied(metric);
      const auto found = by_pc.find(instruction.pc);
      return found == by_pc.end() ? 0 : static_cast<double>(found->second);
    };
    model::Reuse reuse{.instruction = index, .fresh = sectors(studied::kFreshSectors)};
    for (size_t i = 0; i < reuse.repeated.size(); ++i) {
      reuse.repeated[i] = sectors(studied::RepeatedSectors(i));
    }
    const double all = std::accumulate(reuse.repeated.begin(), reuse.repeated.end(), reuse.fresh);
    if (all == 0) continue;
    reuse.fresh /= all;
    for (double& each : reuse.repeated) each /= all;
    reuse.distinct = std::min(reuse.fresh, sectors(studied::kDistinctSectors) / all);
    reuse.shared_span = std::min(reuse.distinct, sectors(studied::kSharedSpanSectors) / all);
    kernel.reuse.push_back(reuse);
  }
}

}  // namespace warpline::attribution
