#ifndef WARPLINE_ADVICE_VERDICT_H_
#define WARPLINE_ADVICE_VERDICT_H_

#include <optional>

#include "advice/model.h"
#include "warpline/results.h"

namespace warpline::advice {

// The verdict on a kernel so short that its code hardly matters. It needs no samples.
std::optional<Verdict> LaunchCostVerdict(const Kernel& kernel);

// What bounds the kernel, and how that is known.
Verdict VerdictOf(const Model& model);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_VERDICT_H_
