#ifndef WARPLINE_ADVICE_TRAFFIC_H_
#define WARPLINE_ADVICE_TRAFFIC_H_

#include "advice/speed_model.h"
#include "attribution/model/analysis.h"

namespace warpline::advice {

// The counters' figures if the kernel has them, and otherwise the model's. `speed_model` is null
// for a kernel with too few samples, which then has only what the counters measured.
Traffic TrafficOf(const model::Kernel& kernel, const Device& device, const SpeedModel* speed_model);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_TRAFFIC_H_
