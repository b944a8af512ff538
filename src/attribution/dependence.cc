#include "attribution/dependence.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace warpline::attribution {
namespace {

using recording::UnknownCounts;

// `origin` gave the unknown value. It is null if it is not among the kernel's instructions.
Dependence DescribeCause(UnknownCounts::Cause cause, const Instruction* origin, bool has_place) {
  using Cause = UnknownCounts::Cause;
  const Operation operation = origin != nullptr ? origin->operation : Operation::kOther;
  switch (cause) {
    case Cause::kDeviceData:
      return {"device_data", {}, has_place ? "the data loaded" : "data in device memory"};
    case Cause::kSharedData:
      return {"shared_data",
              {},
              operation == Operation::kLocalLoad ? "data read from local memory"
                                                 : "data read from shared memory"};
    case Cause::kOtherThreads:
      return {"other_threads",
              {},
              operation == Operation::kGlobalAtomic || operation == Operation::kSharedAtomic
                  ? "an atomic's result"
                  : "a value from other threads or the host"};
    case Cause::kWait:
      return {"wait", {}, "how long threads wait"};
    case Cause::kHardwareState:
      return {"hardware_state", {}, "the clock or other hardware state"};
    case Cause::kCall:
      return {"call", {}, "a call that cannot be followed"};
    case Cause::kLongLoop:
      return {"long_loop", {}, "a loop that is too long to emulate"};
    case Cause::kInstruction:
      break;
  }
  const bool named = origin != nullptr && !origin->opcode.empty();
  return {"instruction",
          {},
          absl::StrCat("the result of an unemulated ", named ? origin->opcode : "instruction")};
}

}  // namespace

Dependence DependenceOnOtherBlocks() {
  return {"other_blocks", {}, "blocks or launches that were not emulated, as samples show"};
}

void FindDependences(std::span<const Section> sections, Kernel& kernel) {
  if (std::ranges::all_of(sections, [](const Section& each) { return each.unknown.empty(); })) {
    return;
  }
  std::map<std::pair<std::string_view, uint32_t>, const Instruction*> by_place;
  for (const Instruction& instruction : kernel.instructions) {
    by_place.try_emplace({sections[instruction.function].key->name, instruction.pc}, &instruction);
  }
  // What hides all of a line's counts says more than what hides some.
  for (const bool whole : {true, false}) {
    for (const Instruction& instruction : kernel.instructions) {
      const Section& section = sections[instruction.function];
      const auto found = section.unknown.find(instruction.pc);
      Line& line = kernel.lines[instruction.line];
      if (found == section.unknown.end() || line.depends_on) continue;
      if (whole && instruction.cost.counts) continue;
      const UnknownCounts& unknown = found->second;
      const std::string& function =
          unknown.origin_function.empty() ? section.key->name : unknown.origin_function;
      const auto place = by_place.find({function, unknown.origin_pc});
      const Instruction* origin = place != by_place.end() ? place->second : nullptr;
      const std::optional<Location> location =
          origin != nullptr ? kernel.lines[origin->line].location : std::nullopt;
      line.depends_on = DescribeCause(unknown.cause, origin, location.has_value());
      line.depends_on->location = location;
    }
  }
}

void NamePlacesOfDependences(std::span<const SourceFile> files, Kernel& kernel) {
  for (Line& line : kernel.lines) {
    if (!line.depends_on || !line.depends_on->location) continue;
    const Location& origin = *line.depends_on->location;
    absl::StrAppend(&line.depends_on->text, " on line ", origin.line);
    if (line.location && line.location->file == origin.file) continue;
    const std::string& path = files[origin.file].path;
    absl::StrAppend(&line.depends_on->text, " of ", path.substr(path.rfind('/') + 1));
  }
}

}  // namespace warpline::attribution
