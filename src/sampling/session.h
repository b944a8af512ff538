#ifndef WARPLINE_SAMPLING_SESSION_H_
#define WARPLINE_SAMPLING_SESSION_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "recording/recording.h"
#include "sampling/captures.h"
#include "sampling/collector.h"
#include "sampling/contexts.h"
#include "sampling/cubin_store.h"
#include "sampling/cuda_api.h"
#include "sampling/early_load.h"
#include "sampling/facts.h"
#include "sampling/graph_table.h"
#include "sampling/kernel_table.h"
#include "sampling/locks.h"
#include "sampling/selector.h"
#include "sampling/sources/device_memory.h"
#include "sampling/sources/emulated_counts.h"
#include "sampling/sources/hardware_counts.h"
#include "sampling/subscription.h"
#include "sampling/tracer.h"

namespace warpline::sampling {

// The parts of one collection, and the changes that concern them all. CallHandler drives it from
// the program's calls, and Collector from outside.
class Session {
 public:
  Session(CudaApi cuda, Collector::Config config, bool counters_forbidden,
          std::function<void()> on_enabled);

  // Readies what must precede the first profiled launch: the trace, and module callbacks. Until
  // then the program pays for callbacks alone. Contexts are enabled only after this.
  void Arm(Hold& hold);
  bool armed() const { return armed_.load(std::memory_order_acquire); }

  // The trace begins once the program has a context, with which Arm can try the counters.
  bool trace_awaits_context() const {
    return trace_awaits_context_.load(std::memory_order_relaxed);
  }
  void BeginTrace(Hold& hold);

  // Under control. Sampling that is enabled but stopped takes the counters in some call of the
  // program's, so CUPTI can have detached without an error that we saw.
  void CheckCupti();

  // Around the creation of a context, beside which CUPTI's slowest library can load. End is for the
  // thread to which Begin said true.
  bool BeginEarlyLoad();
  void EndEarlyLoad();

  // Starts sampling in `context`, and the timeline, for a launch that is wanted.
  void Activate(Hold& hold, Context& context);

  // Whether nothing is going on that a launch would have to take part in.
  bool steady() const {
    return active_.load(std::memory_order_relaxed) && !ended() && owned_tracer_ == nullptr &&
           selector.admits_all() && !captures.any() && !hardware.overran();
  }

  // What cudaProfilerStart and cudaProfilerStop do when the start is manual.
  void Resume(Hold& hold);
  void Pause(Hold& hold);

  // Waits for the GPU and reads all that it has yielded. Sampling begins again at the next launch.
  // With `only`, in the contexts that it accepts.
  void Settle(Hold& hold, const std::function<bool(const Context&)>& only = nullptr);

  // Ends collection. The program's calls pass untouched afterwards.
  void End(Hold& hold, Duration patience);
  // Keeps our threads away from CUPTI and the driver, without taking any lock.
  void MarkEnded() { ended_ = true; }
  bool ended() const { return ended_.load(std::memory_order_relaxed); }

  // Whether it ended because CUPTI detached. No callback comes after that.
  bool abandoned() const { return abandoned_.load(std::memory_order_relaxed); }

  // After End: gives back what we hold of CUPTI. False if a busy device keeps us from it.
  bool Release(Hold& hold, Duration patience);

  // The facts since the last call, but for emulated counts. For one thread at a time.
  recording::Recording Take();

  bool emulates() const { return emulates_; }
  bool counts() const { return emulates_ || config.counts_only; }
  bool times() const { return times_; }

  const CudaApi api;
  const bool counters_forbidden;
  const Collector::Config config;
  Locks locks;
  Facts facts;
  Selector selector;
  KernelTable kernels;
  CubinStore cubins;
  Captures captures;
  Contexts contexts;
  DeviceMemory memory;
  EmulatedCounts emulated;
  HardwareCounts hardware;
  GraphTable graphs;
  Subscription subscription;
  // Set while the trace is on. Launches are then totalled from it, and not as they are made.
  std::atomic<Tracer*> tracer = nullptr;

 private:
  void StopEverything(Hold& hold, Duration patience, bool for_good);
  void AbandonIfDetached();

  const std::function<void()> on_enabled_;
  const bool emulates_;
  const bool times_;
  std::unique_ptr<Tracer> owned_tracer_;
  EarlyLoad early_load_;
  std::atomic<bool> early_load_begun_ = false;
  std::atomic<bool> armed_ = false;
  std::atomic<bool> trace_awaits_context_ = false;
  std::atomic<bool> active_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SESSION_H_
