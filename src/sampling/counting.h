#ifndef WARPLINE_SAMPLING_COUNTING_H_
#define WARPLINE_SAMPLING_COUNTING_H_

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
#include "warpline/options.h"

namespace warpline::sampling {

// Counts one launch of each kernel, without ever trapping the program.
//
// The counted launch runs alone, in a window: gate closed, device idle, sampling stopped. A window
// cannot be closed over a running kernel, so the launch before is a rehearsal. It runs the same way
// but is not instrumented, and must end by itself, soon enough to fit the budget when slowed.
// Giving up on any wait before the window opens costs only the counts. If a counted launch overruns
// all the same, the program gets its thread back, nothing more is counted, and later launches are
// held back until the window can be closed.
class Counting {
 public:
  enum class Step : uint8_t { kNone, kRehearse, kCount };

  struct Parts {
    const CudaApi& api;
    const Captures& captures;
    Contexts& contexts;
    KernelTable& kernels;
    CubinStore& cubins;
    Facts& facts;
    const CollectOptions& options;
    bool first_launches;  // Count those, with no rehearsal.
    std::function<void(bool open)> on_window;
  };
  explicit Counting(Parts parts);

  // Before a direct launch. `kernel` is null at the first launch through a handle. Unless the
  // result is kNone, the gate is closed and End must follow.
  Step Begin(Hold& hold, Context& context, const KernelTable::Name& name, Kernel* kernel,
             const recording::Shape& shape);
  // After the launch. `kernel` is null if it failed.
  void End(Step step, Context& context, Kernel* kernel, const Launch& launch);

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
  Step Choose(const Kernel* kernel, const recording::Shape& shape) const;
  bool Open(Context& context);
  void EndRehearsal(Context& context, Kernel& kernel, const recording::Shape& shape);
  void EndCount(Context& context, Kernel* kernel, const Launch& launch);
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
  uint64_t step_begin_ns_ = 0;
  Kernel* overrun_kernel_ = nullptr;
  recording::Shape overrun_shape_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_COUNTING_H_
