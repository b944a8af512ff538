#ifndef WARPLINE_SAMPLING_SOURCES_TIMES_LAUNCH_TIMER_H_
#define WARPLINE_SAMPLING_SOURCES_TIMES_LAUNCH_TIMER_H_

#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "base/mutex.h"
#include "cuda/api.h"
#include "cuda/calls.h"
#include "sampling/locks.h"
#include "sampling/registry/kernel_table.h"
#include "sampling/sources/times/host_delay.h"
#include "sampling/sources/times/overlap.h"

namespace warpline::sampling {

// Times launches of one context with a pair of events each, and never waits for them. Safe for any
// thread; used within OwnCalls for the context.
//
// On an idle GPU the first event is reached at once, so the reading includes however long the host
// then takes to launch. That delay is measured and taken off.
//
// A reading also includes any wait for SMs that other streams hold. The events of all streams are
// on one clock, so the timer says of each reading whether it ran alone or behind others.
class LaunchTimer {
 public:
  struct Events {
    CUevent start = nullptr;
    CUevent end = nullptr;
  };
  // A launch between Begin and End.
  struct Ticket {
    Events events;
    CUstream stream = nullptr;
    uint64_t begin_ns = 0;
  };

  explicit LaunchTimer(const cuda::Api& api) : api_(api) {}

  std::optional<Ticket> Begin(CUstream stream);
  // `reading` has no time yet. If it has no kernel either, the launch has failed.
  void End(const Ticket& ticket, const KernelTable::Reading& reading);

  // For every launch of a kernel or a graph that has no ticket. Nothing tells when such work ends,
  // so from now on no launch in another stream is known to be alone. Seldom takes the lock.
  void NoteUntimed(CUstream stream) {
    if (second_untimed_ns_.load(std::memory_order_relaxed) != kNever) return;
    const void* const id = cuda::StreamId(stream);
    if (first_untimed_stream_.load(std::memory_order_relaxed) != id) NoteUntimedStream(id);
  }

  // Gives `kernels` the readings that are ready.
  void Harvest(const Control& control, KernelTable& kernels);

  // Frees the events. The context must not be gone.
  void Release(const Exclusive& exclusive);

 private:
  // A reading's events are used again only after a harvest, so this bounds the rate of readings.
  static constexpr size_t kMaxPairs = 4096;
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  struct Pending {
    Events events;
    KernelTable::Reading reading;
    const void* stream = nullptr;  // From cuda::StreamId.
    uint64_t begin_ns = 0;
    HostDelay delay;  // Zero if the GPU was still busy when the second event had been recorded.
  };

  // A launch that has ended. Its reading has no kernel if it says nothing about the kernel.
  struct Ended {
    KernelTable::Reading reading;
    const void* stream = nullptr;
    std::optional<Interval> interval;  // On the events' clock.
  };

  void NoteUntimedStream(const void* stream);
  // When untimed work first went to any other stream, on the host's clock.
  int64_t FirstUntimedBeside(const void* stream);

  std::optional<Events> TakeEvents();
  void Recycle(Events events);
  // On the events' clock. Nothing if the GPU has not reached the event.
  std::optional<int64_t> TimeOf(CUevent event) const;
  std::vector<Ended> TakeEnded();
  void FindOverlaps(std::vector<Ended>& ended);

  const cuda::Api& api_;
  Mutex mutex_;
  size_t pairs_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<Events> free_ ABSL_GUARDED_BY(mutex_);
  std::vector<Pending> pending_ ABSL_GUARDED_BY(mutex_);

  // The first stream that got untimed work, when it did, and when any other did. Written under the
  // lock.
  std::atomic<const void*> first_untimed_stream_ = nullptr;
  int64_t first_untimed_ns_ ABSL_GUARDED_BY(mutex_) = kNever;
  std::atomic<int64_t> second_untimed_ns_ = kNever;

  // Only Harvest and Release use the rest, so control guards it.
  std::vector<Pending> harvesting_;
  // The driver gives only the time between two events, as a float. So the events' clock is read
  // against a recent event, the end of `anchor_`, whose own time is `anchor_ns_`.
  std::optional<Events> anchor_;
  int64_t anchor_ns_ = 0;
  // The host's clock less the events'. An event is reached after it is recorded, and at once in an
  // idle stream, so this is the greatest difference yet seen.
  int64_t host_offset_ns_ = std::numeric_limits<int64_t>::min();
  // The last launches to end before this harvest.
  std::vector<Interval> recent_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TIMES_LAUNCH_TIMER_H_
