#ifndef WARPLINE_SAMPLING_LAUNCH_TIMER_H_
#define WARPLINE_SAMPLING_LAUNCH_TIMER_H_

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "sampling/cuda_api.h"
#include "sampling/kernel_table.h"

namespace warpline::sampling {

// Times launches of one context with a pair of events each, and never waits for them. Safe for any
// thread; used within OwnCalls for the context.
//
// On an idle GPU the first event is reached at once, so the reading includes however long the host
// then takes to launch. That delay is measured and taken off.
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

  explicit LaunchTimer(const CudaApi& api) : api_(api) {}

  std::optional<Ticket> Begin(CUstream stream);
  // `reading` lacks its time. With no kernel, the launch failed.
  void End(const Ticket& ticket, const KernelTable::Reading& reading);

  // Gives `kernels` the readings that are ready. For one thread at a time.
  void Harvest(KernelTable& kernels);

  // Frees the events, with the gate closed. Not for a context that is gone.
  void Release();

 private:
  // A reading's events are used again only after a harvest, so this bounds the rate of readings.
  static constexpr size_t kMaxPairs = 4096;

  struct Pending {
    Events events;
    KernelTable::Reading reading;
    // Set if the GPU reached the first event while the host was slow: how long the host took to
    // launch, and then to record the second event.
    uint64_t launch_delay_ns = 0;
    uint64_t end_delay_ns = 0;
  };

  std::optional<Events> TakeEvents();
  void Recycle(Events events);
  static bool Correct(const Pending& pending, KernelTable::Reading& reading);

  const CudaApi& api_;
  std::mutex mutex_;
  size_t pairs_ = 0;
  std::vector<Events> free_;
  std::vector<Pending> pending_;
  std::vector<Pending> harvesting_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_LAUNCH_TIMER_H_
