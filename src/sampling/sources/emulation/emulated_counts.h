#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_EMULATED_COUNTS_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_EMULATED_COUNTS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "sampling/source.h"
#include "sampling/sources/emulation/arguments.h"
#include "sampling/sources/emulation/device_memory.h"
#include "sampling/sources/emulation/emulator.h"
#include "sampling/sources/emulation/input_copier.h"
#include "sampling/sources/emulation/kernel_codes.h"

namespace warpline::sampling {

// Counts threads and sectors by emulation. On the program's threads it gathers what that takes:
// each kernel's code, a sample of its arguments and, where the counts depend on it, its input. The
// Emulator does the rest on threads of its own.
class EmulatedCounts final : public Source, private GraphListener {
 public:
  static constexpr uint32_t kKind = kEmulatedCounts;
  static constexpr uint32_t kConflicts = kHardwareCounts;

  explicit EmulatedCounts(const SourceEnvironment& environment);

  void AfterEnd() override;
  bool StopThreads(Deadline deadline) override { return emulator_.Stop(deadline); }
  void ReleaseContext(const Exclusive& exclusive, Context& context, Deadline deadline) override;
  void Publish(Publication& publication) override;
  bool WantsLaunch(const DirectLaunch& launch, const Tally& tally) override;
  void BeforeLaunch(ProgramCall& call) override;
  void OnCubin(const ProgramCall& call, std::string_view cubin) override;
  void AfterLaunch(ProgramCall& call) override;
  void BeforeCall(ProgramCall& call) override;
  void AfterCall(ProgramCall& call) override;
  void OnContextDestroyed(CUcontext context) override;

 private:
  struct Node : Note {
    Emulator::Subject* subject = nullptr;
    PackedLaunch launch;
  };
  // What passes from before a launch to after it.
  struct Pending {
    // The subject is null for a direct launch, whose cubin may not be known until afterwards.
    std::vector<std::pair<Emulator::Subject*, InputCopier::Input>> inputs;
    // The kernel's code was not known, but its stream was idle.
    bool may_copy_after = false;
  };

  std::shared_ptr<const Note> DescribeNode(const Context& context,
                                           const recording::FunctionKey& key,
                                           const cuda::Launch& launch) override;
  void AddNodeLaunches(const Note& note, uint64_t count) override;

  const KernelCode* FindLoadedCode(CUfunction handle, const std::string& name, bool must_be_sure);
  bool IsPassedOver(const DirectLaunch& launch, uint64_t ordinal) const;
  void SubmitInput(ProgramCall& call, std::optional<Pending> pending);
  void KeepArguments(const DirectLaunch& launch);
  // Returns the nodes whose input is worth a copy, and adds what the whole graph may write to
  // `writes`.
  std::vector<Node> NodesToCopy(const GraphLaunch& launch, Writes& writes);
  void BeforeGraphLaunch(ProgramCall& call);
  void AfterGraphLaunch(const ProgramCall& call, Pending pending);
  void Submit(Emulator::Subject& subject, InputCopier::Input input);
  void SetPending(const ProgramCall& call, Pending pending);
  std::optional<Pending> TakePending(const ProgramCall& call);

  const cuda::Api& api_;
  Registry& registry_;
  Recorder& recorder_;
  // The one launch of each kernel that the user wants counted, from 1, or else 0.
  const uint64_t only_launch_;
  DeviceMemory memory_;
  ArgumentPacker packer_;
  KernelCodes codes_;
  Emulator emulator_;
  InputCopier copier_;
  Mutex mutex_;
  std::map<const ProgramCall*, Pending> pending_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_EMULATED_COUNTS_H_
