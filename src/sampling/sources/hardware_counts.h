#ifndef WARPLINE_SAMPLING_SOURCES_HARDWARE_COUNTS_H_
#define WARPLINE_SAMPLING_SOURCES_HARDWARE_COUNTS_H_

#include <atomic>
#include <cstdint>
#include <functional>

#include "recording/recording.h"
#include "sampling/calls.h"
#include "sampling/captures.h"
#include "sampling/contexts.h"
#include "sampling/cubin_store.h"
#include "sampling/facts.h"
#include "sampling/kernel_table.h"
#include "sampling/locks.h"
#include "sampling/sources/shape_times.h"
#include "warpline/options.h"

namespace warpline::sampling {

// Has the hardware count one launch of each kernel, in the second run of a pair.
//
// The counted launch runs alone, in a window: gate closed, device idle, sampling stopped. Giving up
// on any wait before the window opens costs only the counts. A window cannot be closed over a
// running kernel. So if a counted launch outlasts the budget, the program gets its thread back,
// nothing more is counted, and later launches are held back until the window can be closed.
class HardwareCounts {
 public:
  struct Parts {
    const CudaApi& api;
    const Captures& captures;
    Contexts& contexts;
    KernelTable& kernels;
    CubinStore& cubins;
    Facts& facts;
    const CollectOptions& options;
    const ShapesByKernel& shapes;  // As in Collector::Config.
    std::function<void(bool open)> on_window;
  };
  explicit HardwareCounts(Parts parts);

  // Before a direct launch. `kernel` is null at the first launch through a handle. If the result
  // is true, the window is open and End must follow.
  bool Begin(Hold& hold, Context& context, const KernelTable::Name& name, Kernel* kernel,
             const recording::Shape& shape);
  // After the launch. `kernel` is null if it failed.
  void End(Context& context, Kernel* kernel, const Launch& launch);

  // Whether a counted launch overran, and its window is still open.
  bool overran() const { return overrun_.load(std::memory_order_relaxed) != nullptr; }
  // Before a direct launch, and before a graph is built or launched. They close that window, and
  // wait until they can: a launch only for a time, and only in the counted launch's
  // stream. They take and release the locks.
  void HoldBackLaunch(Hold& hold, const Context& context, CUstream stream);
  void HoldBackGraph(Hold& hold);
  // Closes it if the device falls idle in time. The gate must be closed.
  void CloseOverrun(Deadline deadline);
  void NoteLaunchInOverrun() { overrun_spoiled_ = true; }

  // From now on a kernel may be waiting for another GPU or process.
  void NotePeerAccess() { peer_access_ = true; }
  // A graph launched from the GPU would not pass the gate.
  void NoteDeviceGraph();

  recording::Uncounted WhyUncounted(const Kernel& kernel) const;

 private:
  std::optional<recording::Uncounted> Obstacle(const Context& context,
                                               const KernelTable::Name& name) const;
  bool IsChosen(const KernelTable::Name& name, const Kernel* kernel,
                const recording::Shape& shape) const;
  bool Open(Context& context);
  void Close(Context& context, Kernel* kernel, const recording::Shape& shape);
  void TryToCloseOverrun(Hold& hold);
  void WaitOutOverrun(Hold& hold, const std::function<bool()>& patient);
  void Charge(uint64_t begin_ns, bool window);
  uint64_t RemainingNs() const;

  Parts parts_;
  const uint64_t budget_ns_;
  std::atomic<uint64_t> spent_ns_ = 0;
  std::atomic<bool> peer_access_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<Context*> overrun_ = nullptr;
  std::atomic<bool> overrun_spoiled_ = false;
  std::atomic<uint64_t> overrun_begin_ns_ = 0;
  std::atomic<CUstream> overrun_stream_ = nullptr;
  // With the gate closed:
  uint64_t window_begin_ns_ = 0;
  Kernel* overrun_kernel_ = nullptr;
  recording::Shape overrun_shape_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_HARDWARE_COUNTS_H_
