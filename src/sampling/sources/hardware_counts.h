#ifndef WARPLINE_SAMPLING_SOURCES_HARDWARE_COUNTS_H_
#define WARPLINE_SAMPLING_SOURCES_HARDWARE_COUNTS_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <set>

#include "absl/functional/function_ref.h"
#include "cuda/sass_counter.h"
#include "sampling/source.h"
#include "sampling/sources/pc_samples.h"

namespace warpline::sampling {

// Has the hardware count one launch of each kernel, in the second run of a pair.
//
// The counted launch runs alone, in a *window*: the gate is closed, the device was idle, and
// sampling is stopped. Giving up on a wait before the window opens costs only the counts. But a
// window cannot be closed while a kernel runs. If a counted launch outlasts the budget, it
// *overruns*: the program gets its thread back, nothing more is counted, and later launches are
// held back until the window closes.
class HardwareCounts final : public Source {
 public:
  static constexpr uint32_t kKind = kHardwareCounts;
  static constexpr uint32_t kConflicts = kEmulatedCounts;  // Both keep their state in Kernel.

  HardwareCounts(const SourceEnvironment& environment, PcSamples& samples);

  void Stop(const Control& control, const Exclusive* exclusive, Deadline deadline) override;
  void Publish(Publication& publication) override;
  bool WantsLaunch(const DirectLaunch& launch, const Tally& tally) override;
  void BeforeLaunch(ProgramCall& call) override;
  void AfterLaunch(ProgramCall& call) override;
  void BeforeCall(ProgramCall& call) override;
  void AfterCall(ProgramCall& call) override;

 private:
  struct InContext {
    InContext(const cuda::Api& api, const Context& context)
        : counter(api, context.handle, context.gpu) {}

    Guarded<cuda::SassCounter, Exclusive> counter;
    std::atomic<uint64_t> next_try_ns = 0;
  };
  struct Window {
    uint64_t begin_ns = 0;
    Kernel* kernel = nullptr;  // Null if the counts are to be thrown away.
    recording::Shape shape;
  };

  std::optional<recording::Uncounted> Obstacle(const DirectLaunch& launch) const;
  bool IsChosen(const DirectLaunch& launch) const;
  // If it opens a window, the gate stays closed until the launch returns.
  void TryToOpenWindow(ProgramCall& call);
  bool OpenWindow(const Exclusive& exclusive, Context& context);
  void CloseWindow(const Exclusive& exclusive, Context& context);

  bool overran() const { return overrun_.load(std::memory_order_relaxed) != nullptr; }
  // Closes the window of an overrun, if the device falls idle in time.
  void CloseOverrun(const Exclusive& exclusive, Deadline deadline);
  void TryToCloseOverrun(ThreadLocks& locks);
  // Tries that again and again, for as long as `keep_waiting` returns true.
  void WaitOutOverrun(ThreadLocks& locks, absl::FunctionRef<bool()> keep_waiting);
  void HoldBackLaunch(ProgramCall& call);

  void Charge(uint64_t begin_ns, bool window);
  uint64_t RemainingNs() const;
  recording::Uncounted WhyUncounted(const Kernel& kernel) const;

  const SourceEnvironment environment_;
  const CollectOptions& options_;
  Registry& registry_;
  PcSamples& samples_;
  const ContextSlot<InContext> slot_;
  const uint64_t budget_ns_;
  std::atomic<uint64_t> spent_ns_ = 0;
  // Once it is set, a kernel may be waiting for another GPU or process.
  std::atomic<bool> peer_access_ = false;
  std::atomic<bool> failed_ = false;
  Guarded<Window, Exclusive> window_;

  std::atomic<Context*> overrun_ = nullptr;
  std::atomic<bool> overrun_spoiled_ = false;  // Another kernel was launched into its window.
  std::atomic<uint64_t> overrun_begin_ns_ = 0;
  std::atomic<CUstream> overrun_stream_ = nullptr;
  std::set<const Kernel*> launched_;  // For Publish alone.
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_HARDWARE_COUNTS_H_
