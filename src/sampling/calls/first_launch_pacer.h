#ifndef WARPLINE_SAMPLING_CALLS_FIRST_LAUNCH_PACER_H_
#define WARPLINE_SAMPLING_CALLS_FIRST_LAUNCH_PACER_H_

#include <atomic>
#include <cstdint>

#include "base/clock.h"

namespace warpline::sampling {

// A kernel's first launch waits while its code is copied and analysed. In a live server all kernels
// are new at once, and those waits would add up to one long pause. So after each, the program runs
// for twice as long before the next. Until its turn, a kernel's launches are known by name alone,
// as those of a graph are. Safe for any thread.
class FirstLaunchPacer {
 public:
  bool MayBegin() const { return NowNs() >= next_ns_; }

  void NoteEnd(uint64_t begin_ns) {
    const uint64_t now_ns = NowNs();
    next_ns_ = now_ns + 2 * (now_ns - begin_ns);
  }

 private:
  std::atomic<uint64_t> next_ns_ = 0;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CALLS_FIRST_LAUNCH_PACER_H_
