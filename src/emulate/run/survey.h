// Estimates the counts of a launch from as many of its blocks as the work allows.
//
// It runs rounds of ever more blocks. Each round is a fair sample by itself, so the estimate is
// usable whenever one has ended. It stops when a round agrees with those before it, when all blocks
// have been run, or when the next round would take too long.

#ifndef WARPLINE_EMULATE_RUN_SURVEY_H_
#define WARPLINE_EMULATE_RUN_SURVEY_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "emulate/count/tally.h"
#include "emulate/emulate.h"
#include "emulate/run/plan.h"

namespace warpline::emulate {

struct SurveyLimits {
  uint64_t work =
      0;  // In instructions on integers. The first fair sample may take several times this.
  uint32_t warps = UINT32_MAX;  // In one round, if there is a fair sample already.
  std::function<bool()> should_stop;
};

struct Survey {
  Tally tally;
  bool read_device_data = false;
  double blocks = 0;     // That were run for it.
  bool settled = false;  // All blocks were run, or two estimates agreed.
};

// Empty if it was stopped before it had a fair sample.
std::optional<Survey> RunSurvey(const symbolize::KernelImage& image, const recording::Shape& shape,
                                std::span<const Launch* const> launches, Plan& plan,
                                const SurveyLimits& limits);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_RUN_SURVEY_H_
