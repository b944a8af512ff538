#ifndef WARPLINE_SAMPLING_SOURCES_COUNTERS_PERFORMANCE_COUNTERS_H_
#define WARPLINE_SAMPLING_SOURCES_COUNTERS_PERFORMANCE_COUNTERS_H_

#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/mutex.h"
#include "base/workers.h"
#include "sampling/source.h"
#include "sampling/sources/counters/gpu_samplers.h"
#include "sampling/sources/counters/sample_join.h"
#include "sampling/sources/counters/waiting_windows.h"
#include "sampling/sources/counters/window_pacer.h"
#include "sampling/sources/counters/work_trace.h"

namespace warpline::sampling {

// Each kernel's DRAM, cache and tensor activity, for the further run of --counters. A thread of its
// own samples the GPU's performance counters in short windows, and each drain joins those to a
// trace of the GPU's work. The run records nothing else.
class PerformanceCounters final : public Source {
 public:
  static constexpr uint32_t kKind = kPerformanceCounters;
  // The first two need the counters too, and CUPTI has only one trace.
  static constexpr uint32_t kConflicts = kPcSamples | kHardwareCounts | kTrace;

  explicit PerformanceCounters(const SourceEnvironment& environment);

  void Stop(const Control& control, const Exclusive* exclusive, Deadline deadline) override;
  void AfterEnd() override { pacer_.End(); }
  bool StopThreads(Deadline deadline) override;
  void Release(const Exclusive& exclusive) override;
  void Drain(const Control& control) override { Settle(control, /*forced=*/false); }
  void Publish(Publication& publication) override;
  void BeforeLaunch(ProgramCall& call) override;
  void OnCubin(const ProgramCall& call, std::string_view cubin) override;
  void AfterLaunch(ProgramCall& /*call*/) override { pacer_.AfterLaunch(); }
  void BeforeCall(ProgramCall& call) override;
  void AfterCall(ProgramCall& /*call*/) override { pacer_.AfterLaunch(); }

 private:
  // Returns whether the launch's GPU is being sampled.
  bool PrepareFor(ProgramCall& call, const Submission& submission);
  void SampleUntilEnd();
  // Returns whether a GPU was busy.
  bool SampleWindow(const Control& control);
  void Settle(const Control& control, bool forced);

  const SourceEnvironment environment_;
  WorkTrace trace_;
  GpuSamplers samplers_;
  WindowPacer pacer_;
  Workers thread_{1};
  std::atomic<bool> thread_started_ = false;
  Mutex mutex_;
  WaitingWindows windows_ ABSL_GUARDED_BY(mutex_);
  SampleJoin join_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_COUNTERS_PERFORMANCE_COUNTERS_H_
