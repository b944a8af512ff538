#ifndef WARPLINE_ADVICE_VERDICT_H_
#define WARPLINE_ADVICE_VERDICT_H_

#include <optional>

#include "advice/speed_model.h"
#include "warpline/results.h"

namespace warpline::advice {

// The verdict on a kernel so short that its code hardly matters. It needs no samples.
std::optional<Verdict> LaunchCostVerdict(const model::Kernel& kernel);

// What bounds the kernel, and how that is known.
Verdict VerdictOf(const SpeedModel& speed_model);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_VERDICT_H_
