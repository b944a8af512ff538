#ifndef WARPLINE_ADVICE_SHAPES_H_
#define WARPLINE_ADVICE_SHAPES_H_

#include "advice/rules/rules.h"
#include "advice/speed_model.h"

namespace warpline::advice {

// Applies kShapeRules to each of the kernel's launch shapes. A kind of fault gives one finding: it
// describes the shape that has the most to gain, and is worth what all shapes together would gain.
Findings FindFaultsOfShapes(const SpeedModel& speed_model, Language language);

// For a kernel with one shape, or for one of its shapes.
Proposals ProposeForShape(const SpeedModel& speed_model);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_SHAPES_H_
