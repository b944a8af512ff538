#ifndef WARPLINE_ATTRIBUTION_CALLERS_SHARE_TIME_H_
#define WARPLINE_ATTRIBUTION_CALLERS_SHARE_TIME_H_

#include <cstdint>
#include <vector>

#include "attribution/callers/host_stacks.h"
#include "attribution/gather/kernel_facts.h"
#include "recording/recording.h"
#include "warpline/callers.h"

namespace warpline::attribution {

// Shares a kernel's `time_ns` among its callers. They come by falling time. `frames` are those that
// `stacks` adds to.
std::vector<Caller> ShareAmongCallers(const recording::FunctionKey& key, const KernelFacts& facts,
                                      uint64_t time_ns, HostStacks& stacks,
                                      const std::vector<HostFrame>& frames);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_CALLERS_SHARE_TIME_H_
