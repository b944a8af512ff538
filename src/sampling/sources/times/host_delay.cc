#include "sampling/sources/times/host_delay.h"

namespace warpline::sampling {
namespace {

// A launch and an event take the host this long at most, unless something got in its way.
constexpr uint64_t kUsualHostNs = 20'000;
// A kernel starts this long before its launch returns.
constexpr uint64_t kHeadStartNs = 1'500;

}  // namespace

std::optional<CorrectedReading> WithoutHostDelay(uint64_t ns, const HostDelay& delay) {
  if (delay.launch_ns <= kHeadStartNs) return CorrectedReading{ns};
  const uint64_t included_ns = delay.launch_ns - kHeadStartNs;
  if (delay.launch_ns + delay.end_ns <= kUsualHostNs) {
    // A reading that is shorter than the delay cannot include it, so the GPU was busy until late.
    return CorrectedReading{ns > delay.launch_ns ? ns - included_ns : ns};
  }
  // The kernel ended before the second event was recorded, or the launch itself waited for it.
  if (ns < delay.launch_ns + delay.end_ns + kUsualHostNs) return std::nullopt;
  // The GPU may have reached the first event late, or begun the kernel early in the launch.
  constexpr double kTolerance = 0.03;
  return CorrectedReading{ns - included_ns, static_cast<double>(delay.launch_ns) >
                                                kTolerance * static_cast<double>(ns)};
}

}  // namespace warpline::sampling
