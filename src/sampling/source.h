#ifndef WARPLINE_SAMPLING_SOURCE_H_
#define WARPLINE_SAMPLING_SOURCE_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "recording/recording.h"
#include "sampling/config.h"
#include "sampling/locks.h"
#include "sampling/program_call.h"
#include "sampling/recorder.h"
#include "sampling/registry/registry.h"

namespace warpline::sampling {

// One bit for each source. A source names itself in `kKind`, and in `kConflicts` those that it
// cannot run beside. modes.cc checks that when it is compiled.
enum SourceKind : uint32_t {
  kPcSamples = 1 << 0,
  kLaunchTimes = 1 << 1,
  kTrace = 1 << 2,
  kEmulatedCounts = 1 << 3,
  kHardwareCounts = 1 << 4,
  kPerformanceCounters = 1 << 5,
  kCallers = 1 << 6,
  kSourceTexts = 1 << 7,
};

// What a source may ask of its session.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  // Whether collection has not ended, and whether it is not paused either. A thread that has waited
  // for a lock must ask again before it switches anything on.
  virtual bool IsLive() const = 0;
  virtual bool WantsFacts() const = 0;

  // Records an error of CUPTI's, and finds out whether CUPTI has detached over it.
  virtual void ReportCuptiError(const Control& control, const absl::Status& error) = 0;

  // Whether the program's calls still reach us. It makes a driver call to find out.
  virtual bool HearsCalls() = 0;

  // To be called once CUPTI may have registered handlers for exit, so that ours runs before them.
  virtual void KeepExitHandlerFirst() = 0;
};

// What a source works with. All of it outlives the source.
struct SourceEnvironment {
  const cuda::Api& api;
  const Config& config;
  const Selector& selector;
  Locks& locks;
  Registry& registry;
  Recorder& recorder;
  Supervisor& supervisor;
};

// The facts that are about to go to the sink.
struct Publication {
  enum class Occasion { kPeriodic, kFlush, kLast };

  Occasion occasion = Occasion::kPeriodic;
  recording::Recording& recording;
  std::span<const Kernel* const> launched_kernels;  // Since the last publication.
};

// Gathers one kind of fact. A source overrides only the steps that concern it, and the session
// takes each step with its sources in the order of the mode's list, unless that is said to be
// reversed.
class Source {
 public:
  virtual ~Source() = default;

  // The steps of the session. They run on any thread.

  // Once, before sampling is enabled in any context.
  virtual void Prepare(const Control&) {}
  // Collection begins, or goes on after a pause.
  virtual void Start(const Control&) {}
  // Collection is about to pause or end. This comes before any wait for a lock or for the GPU.
  virtual void BeforeStop() {}
  // Collection pauses or ends. `exclusive` is null if the gate could not be closed.
  virtual void Stop(const Control& control, const Exclusive* /*exclusive*/, Deadline) {
    Drain(control);
  }
  // Collection has ended. No lock is held.
  virtual void AfterEnd() {}
  // Ends the source's threads. Returns false if one is still at work at the deadline.
  virtual bool StopThreads(Deadline) { return true; }
  // Gives back what it holds of CUPTI and the driver: in each context, and then in the process.
  virtual void ReleaseContext(const Exclusive&, Context&, Deadline) {}
  virtual void Release(const Exclusive&) {}

  // Moves what CUPTI and the driver have ready into the Recorder. The drain thread calls it four
  // times a second, and so does any thread that needs the facts so far. It must do nothing slow.
  virtual void Drain(const Control&) {}

  // Adds to the facts, or takes from them, on their way to the sink. One thread at a time calls it,
  // with neither control nor the gate. It may be slow.
  virtual void Publish(Publication&) {}

  // The program's calls.

  // Whether the source must see a launch that would otherwise be routine. It is asked for most
  // launches of a long program, so it takes no lock and allocates nothing.
  virtual bool WantsLaunch(const DirectLaunch&, const Tally&) { return false; }
  // Before each routine launch, but only in a mode that traces. `call.launch` has its kernel.
  virtual void BeforeRoutineLaunch(const ProgramCall&) {}
  // Before each direct launch that is not routine, whether it is wanted or not.
  virtual void BeforeLaunch(ProgramCall&) {}
  // Inside a wanted first launch, once `launch.kernel` is known. The driver must not be called.
  virtual void OnCubin(const ProgramCall&, std::string_view /*cubin*/) {}
  // After each wanted launch that is not routine, in reverse order.
  virtual void AfterLaunch(ProgramCall&) {}
  // After each launch that has added a node to a graph, even before collection begins.
  virtual void AfterCapturedLaunch(ProgramCall&) {}

  // Around every other call, including the launch of a graph. Those that only pass the gate, such
  // as copies, get no AfterCall.
  virtual void BeforeCall(ProgramCall&) {}
  virtual void AfterCall(ProgramCall&) {}
  // From inside the driver, just before it destroys a context.
  virtual void OnContextDestroyed(CUcontext) {}
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCE_H_
