// Says what the unknown counts of a line depend on.

#ifndef WARPLINE_ATTRIBUTION_DEPENDENCE_H_
#define WARPLINE_ATTRIBUTION_DEPENDENCE_H_

#include <span>

#include "attribution/call_graph.h"
#include "warpline/results.h"

namespace warpline::attribution {

// For a line whose samples contradict its emulated counts.
Dependence DependenceOnOtherBlocks();

// Sets `depends_on` for each line that has an instruction in Section::unknown, unless it is set.
// Instruction::function must be an index into `sections`. The text does not name the place yet.
void FindDependences(std::span<const Section> sections, Kernel& kernel);

// Ends the text of each dependence with its place, such as " on line 12".
void NamePlacesOfDependences(std::span<const SourceFile> files, Kernel& kernel);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_DEPENDENCE_H_
