#include "attribution/breakdown/dependence.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace warpline::attribution {

void FindDependences(Placement& placement) {
  const std::vector<Section>& sections = placement.sections();
  if (std::ranges::all_of(sections, [](const Section& each) { return each.unknown.empty(); })) {
    return;
  }
  std::map<std::pair<std::string_view, uint32_t>, const PlacedInstruction*> by_function_and_pc;
  for (const PlacedInstruction& instruction : placement.instructions()) {
    by_function_and_pc.try_emplace({sections[instruction.section].key->name, instruction.pc},
                                   &instruction);
  }
  const auto describe = [&](const Section& section, const recording::UnknownCounts& unknown) {
    model::UnknownValue value{.cause = unknown.cause};
    const std::string& function =
        unknown.origin_function.empty() ? section.key->name : unknown.origin_function;
    const auto found = by_function_and_pc.find({function, unknown.origin_pc});
    if (found == by_function_and_pc.end()) return value;
    const PlacedInstruction& origin = *found->second;
    value.operation = origin.operation;
    value.location = placement.lines()[origin.line].location;
    if (const auto* decoded = sections[origin.section].DecodedAt(origin.pc)) {
      value.opcode = decoded->opcode;
    }
    return value;
  };
  // A line names only one cause, so one that hides all its counts comes before one that hides some.
  for (const bool must_hide_all : {true, false}) {
    for (const PlacedInstruction& instruction : placement.instructions()) {
      const Section& section = sections[instruction.section];
      const auto unknown = section.unknown.find(instruction.pc);
      model::Line& line = placement.lines()[instruction.line];
      if (unknown == section.unknown.end() || line.depends_on) continue;
      if (must_hide_all && instruction.cost.counts.any_known()) continue;
      line.depends_on = describe(section, unknown->second);
    }
  }
}

}  // namespace warpline::attribution
