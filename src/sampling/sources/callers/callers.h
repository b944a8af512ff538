#ifndef WARPLINE_SAMPLING_SOURCES_CALLERS_CALLERS_H_
#define WARPLINE_SAMPLING_SOURCES_CALLERS_CALLERS_H_

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "sampling/source.h"
#include "sampling/sources/callers/native_stacks.h"
#include "sampling/sources/callers/python_stack.h"

namespace warpline::sampling {

// Of the launches of a kernel and shape, the first 2^exact_bits all have their stacks read. Then it
// is one in 2, one in 4 and so on, each time that their number doubles, up to one in 2^most_bits.
struct StackSchedule {
  int exact_bits = 0;
  int most_bits = 0;

  uint32_t OneIn(uint64_t launch_number) const {
    return 1U << std::min<int>(most_bits, std::bit_width(launch_number >> exact_bits));
  }
};

// One in how many of the tally's launches is read now. Once the process has read many stacks, that
// can be fewer than `usual` says.
uint32_t OneInFor(const Tally& tally, StackSchedule usual, uint64_t stacks_read);

// For how many launches the one with this number stands, if one in `one_in` is read. It is 0 if
// that launch is passed over.
uint32_t CallerWeight(uint64_t launch_number, uint32_t one_in);

// Notes which host code launches each kernel, and inside which named ranges. It must come before
// the source of times, which then times launches for their site too.
class Callers final : public Source {
 public:
  static constexpr uint32_t kKind = kCallers;
  static constexpr uint32_t kConflicts = 0;

  explicit Callers(const SourceEnvironment& environment);

  bool WantsLaunch(const DirectLaunch& /*launch*/, const Tally& tally) override {
    return enabled_ && WeightOfNext(tally) != 0;
  }
  void BeforeLaunch(ProgramCall& call) override;
  void AfterLaunch(ProgramCall& call) override;
  void AfterCapturedLaunch(ProgramCall& call) override;
  void AfterCall(ProgramCall& call) override;

 private:
  uint32_t WeightOfNext(const Tally& tally) const;
  // Gives the stack with this fingerprint. If it is new, `add` is to add it to the table.
  recording::StackId Recall(uint64_t fingerprint, absl::FunctionRef<recording::StackId()> add);
  recording::StackId RangesOfThisThread();
  recording::Caller CallerOfThisThread();

  const cuda::Api& api_;
  Registry& registry_;
  Recorder& recorder_;
  const bool enabled_;
  const StackSchedule schedule_;
  std::atomic<uint64_t> stacks_read_ = 0;
  const PythonStack python_;
  NativeStacks native_;
  Mutex mutex_;
  absl::flat_hash_map<uint64_t, recording::StackId> by_fingerprint_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_CALLERS_CALLERS_H_
