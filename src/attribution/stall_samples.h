#ifndef WARPLINE_ATTRIBUTION_STALL_SAMPLES_H_
#define WARPLINE_ATTRIBUTION_STALL_SAMPLES_H_

#include <cstdint>
#include <string_view>

#include "warpline/results.h"

namespace warpline::attribution {

// Of one stall reason, by NVIDIA's name. 0 if it drew none.
inline uint64_t StallSamples(const Cost& cost, std::string_view reason) {
  for (const Stall& stall : cost.stalls) {
    if (stall.reason == reason) return stall.samples;
  }
  return 0;
}

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_STALL_SAMPLES_H_
