// Turns the faults that rules find into findings, each with its gain and the range of that.

#ifndef WARPLINE_ADVICE_PROPOSALS_H_
#define WARPLINE_ADVICE_PROPOSALS_H_

#include <optional>
#include <string>
#include <vector>

#include "advice/fixes.h"
#include "advice/speed_model.h"

namespace warpline::advice {

// A fault that a rule has found.
struct Proposal {
  std::string kind;
  std::optional<uint32_t> line;  // Index into Kernel::lines; empty if it is about the launch.
  std::string message;
  Fix fix = Fix::kCoalesce;
  std::optional<Edit> edit;  // Empty if the model cannot say what the fix would change.
  // The share of the edit's gain that is there even if its assumption about the work is wrong.
  double sure_share = 1;
  std::optional<Edit> best_case;  // For a fix that can be taken further than `edit` takes it.
};
using Proposals = std::vector<Proposal>;
using Findings = std::vector<model::Finding>;

// Asks the model what each proposal is worth. Those that are worth more together than apart become
// one finding, and those that the user cannot follow become none. The result is in no order.
Findings Estimate(const SpeedModel& speed_model, Proposals proposals, Language language);

// The finding without an estimate. Empty if the user cannot follow it.
std::optional<model::Finding> Unestimated(const Proposal& proposal, Language language);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_PROPOSALS_H_
