#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_EMULATOR_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_EMULATOR_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/workers.h"
#include "emulate/emulate.h"
#include "recording/recording.h"
#include "sampling/registry/cubin_store.h"
#include "sampling/registry/kernel_table.h"
#include "sampling/shape_times.h"
#include "sampling/sources/emulation/kernel_codes.h"
#include "sampling/sources/emulation/launch_sample.h"

namespace warpline::sampling {

// Keeps the arguments of launches, and turns them into counts on threads of its own. It calls
// neither the driver nor the program. Safe for any thread.
//
// While the program runs, one thread emulates each kernel's leading shape, so that a killed run has
// counts too. It does so again only when the shape has been launched several times as often, with
// other arguments. At the end a few threads bring all leading shapes up to date, the hottest
// kernels first, until a deadline. A launch whose input has been copied is emulated at once.
class Emulator {
 public:
  // A kernel on one GPU. It lives as long as the Emulator, which guards its contents.
  struct Subject;

  Emulator(KernelCodes& codes, CubinStore& cubins, std::chrono::milliseconds budget);
  ~Emulator();

  // `key` lacks its cubin if neither a launch nor the loaded modules have told it. The samples then
  // do, provided that only one `handle` has been seen with this name.
  Subject& SubjectOf(uint32_t gpu, const recording::FunctionKey& key, const void* handle);

  // Adds a direct launch that `tally` wants, and tells it which is wanted next. With no arguments,
  // no more are wanted.
  void AddLaunch(Subject& subject, const recording::Shape& shape, Tally& tally, uint64_t number,
                 std::optional<std::string> arguments);
  void AddNodeLaunches(Subject& subject, const recording::Shape& shape,
                       const std::string& arguments, uint64_t count);
  // Adds the one launch that is to be counted. The subject's nodes then no longer count.
  void AddOnlyLaunch(Subject& subject, const recording::Shape& shape, std::string arguments);
  // The same with its input, or else one more launch. `launch.memory` is ignored.
  void AddLaunchWithInput(Subject& subject, const recording::Shape& shape, emulate::Launch launch,
                          std::shared_ptr<emulate::Memory> input);

  bool has_budget() const { return spent_ns_ < budget_ns_; }

  // Learns times from the newest facts, and adds the counts that are ready, and for each kernel why
  // it may have none. With `finish` it first waits for all counts, up to a tenth of the budget. For
  // one thread at a time.
  void Update(recording::Recording& taken, bool finish);
  // Forgets the launches so far, so that later counts are of later launches.
  void Restart();

  // Ends the threads. If false, one is still at work and the Emulator must not be destroyed.
  bool Stop(Deadline deadline);

 private:
  struct ShapeState;
  struct Named;
  struct Job {
    Subject* subject = nullptr;
    recording::Shape shape;
    bool last = false;
    double effort = 1;
  };

  ShapeState* StateOf(Subject& subject, const recording::Shape& shape, size_t argument_bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ReadSampledCode(const recording::Recording& taken);
  void Learn(const recording::Recording& taken) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<Job> Plan(bool last) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsDue(const ShapeState& state, bool last) const;
  void Run(const Job& job);
  const KernelCode* CodeOf(Subject& subject);
  std::optional<recording::CountedLaunch> Emulate(Subject& subject, const KernelCode& code,
                                                  const recording::Shape& shape,
                                                  std::span<const emulate::Launch> launches,
                                                  double effort);
  void Finish();
  void Deliver(recording::Recording& taken) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  KernelCodes& codes_;
  CubinStore& cubins_;
  const uint64_t budget_ns_;
  const uint64_t start_ns_ = NowNs();
  std::atomic<uint64_t> spent_ns_ = 0;  // Of the CPU's time.
  std::atomic<uint64_t> stop_ns_ = UINT64_MAX;

  Mutex mutex_;
  std::map<std::string, std::unique_ptr<Named>> names_ ABSL_GUARDED_BY(mutex_);
  size_t argument_bytes_ ABSL_GUARDED_BY(mutex_) =
      0;  // The most that the samples can come to hold.
  std::vector<std::pair<recording::FunctionKey, recording::CountedLaunch>> results_
      ABSL_GUARDED_BY(mutex_);

  Workers workers_{1};
  Workers input_workers_{2};  // A free may be waiting for their jobs.
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_EMULATOR_H_
