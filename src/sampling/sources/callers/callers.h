#ifndef WARPLINE_SAMPLING_SOURCES_CALLERS_CALLERS_H_
#define WARPLINE_SAMPLING_SOURCES_CALLERS_CALLERS_H_

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "sampling/source.h"
#include "sampling/sources/callers/native_stacks.h"
#include "sampling/sources/callers/python_stack.h"

namespace warpline::sampling {

// For how many launches the one with this number stands, among those of a kernel and shape. It is 0
// if that launch is passed over. The first 2,048, or 64 with `few_stacks`, each stand for
// themselves. After those, one is chosen from each run of 2, then of 4 and so on up to 128, at a
// place that follows no pattern.
uint32_t CallerWeight(uint64_t launch_number, bool few_stacks);

// Notes which host code launches each kernel, and inside which named ranges. It must come before
// the source of times, which then times launches for their site too.
class Callers final : public Source {
 public:
  static constexpr uint32_t kKind = kCallers;
  static constexpr uint32_t kConflicts = 0;

  explicit Callers(const SourceEnvironment& environment);

  bool WantsLaunch(const DirectLaunch& /*launch*/, const Tally& tally) override {
    return enabled_ && CallerWeight(tally.launches(), few_stacks_) != 0;
  }
  void BeforeLaunch(ProgramCall& call) override;
  void AfterLaunch(ProgramCall& call) override;
  void AfterCapturedLaunch(ProgramCall& call) override;
  void AfterCall(ProgramCall& call) override;

 private:
  // Gives the stack with this fingerprint. If it is new, `add` is to add it to the table.
  recording::StackId Recall(uint64_t fingerprint, absl::FunctionRef<recording::StackId()> add);
  recording::StackId RangesOfThisThread();
  recording::Caller CallerOfThisThread();

  const cuda::Api& api_;
  Registry& registry_;
  Recorder& recorder_;
  const bool enabled_;
  const bool few_stacks_;
  const PythonStack python_;
  NativeStacks native_;
  Mutex mutex_;
  absl::flat_hash_map<uint64_t, recording::StackId> by_fingerprint_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_CALLERS_CALLERS_H_
