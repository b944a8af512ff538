#ifndef WARPLINE_ATTRIBUTION_GATHER_KERNEL_TIME_H_
#define WARPLINE_ATTRIBUTION_GATHER_KERNEL_TIME_H_

#include <cstdint>
#include <map>

#include "attribution/gather/kernel_facts.h"
#include "attribution/model/analysis.h"
#include "recording/recording.h"
#include "warpline/results.h"

namespace warpline::attribution {

// For each GPU of the recording, the index of its model in Analysis::devices.
using DeviceIndex = std::map<const recording::Gpu*, uint32_t>;

// Sums the runs of a kernel. This sets its time and what qualifies it, its launches, its device and
// its shape. `kernel.time_ns_by_process` must already hold a zero for each process.
void TimeKernel(const KernelFacts& facts, const DeviceIndex& devices, model::Kernel& kernel);

inline LaunchShape ToLaunchShape(const recording::Shape& shape) {
  return {shape.grid, shape.block, shape.dynamic_shared_bytes};
}

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_KERNEL_TIME_H_
