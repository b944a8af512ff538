// An idle GPU reaches the first event of a pair at once, so the reading includes the time that the
// host then takes to launch the kernel.

#ifndef WARPLINE_SAMPLING_SOURCES_TIMES_HOST_DELAY_H_
#define WARPLINE_SAMPLING_SOURCES_TIMES_HOST_DELAY_H_

#include <cstdint>
#include <optional>

namespace warpline::sampling {

// How long the host took after it had recorded the first event of a pair.
struct HostDelay {
  uint64_t launch_ns = 0;  // To make the launch,
  uint64_t end_ns = 0;     // and then to record the second event.
};

struct CorrectedReading {
  uint64_t ns = 0;
  bool rough = false;  // The delay was unusual, and large enough for its error to matter.
};

// What the events would have read on a busy GPU. Empty if `ns` says nothing about the kernel.
std::optional<CorrectedReading> WithoutHostDelay(uint64_t ns, const HostDelay& delay);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TIMES_HOST_DELAY_H_
