#ifndef WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_H_
#define WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_H_

#include <atomic>
#include <cstdint>
#include <string_view>

#include "sampling/source.h"
#include "sampling/sources/trace/trace_notes.h"
#include "sampling/sources/trace/trace_reader.h"

namespace warpline::sampling {

// CUPTI's activity trace: every kernel, copy, call and NVTX range, with its times.
class Trace final : public Source {
 public:
  static constexpr uint32_t kKind = kTrace;
  // While the trace is on, the hardware silently counts nothing.
  static constexpr uint32_t kConflicts = kHardwareCounts;

  explicit Trace(const SourceEnvironment& environment);
  ~Trace() override;

  void Prepare(const Control& control) override;
  void Start(const Control& control) override;
  void BeforeStop() override;
  void Stop(const Control& control, const Exclusive* exclusive, Deadline deadline) override;
  void Release(const Exclusive& exclusive) override;
  void Drain(const Control& control) override;
  void Publish(Publication& publication) override;
  // A tally must know that the trace totals its launches before any of them is routine.
  bool WantsLaunch(const DirectLaunch& /*launch*/, const Tally& tally) override {
    return !tally.traced();
  }
  void BeforeRoutineLaunch(const ProgramCall& call) override { NoteDirectLaunch(call); }
  void BeforeLaunch(ProgramCall& call) override;
  void OnCubin(const ProgramCall& call, std::string_view cubin) override;
  void BeforeCall(ProgramCall& call) override;

 private:
  absl::Status Enable(const Control& control);
  void Disable(const Control& control);
  // Reads the records that are complete. With `all`, it also reads those that wait behind others.
  void Flush(const Control& control, bool all);
  void NoteDirectLaunch(const ProgramCall& call);
  void NoteContext(const Context& context);

  struct InContext {
    InContext(const cuda::Api& /*api*/, const Context& /*context*/) {}
    std::atomic<bool> noted = false;
  };

  const SourceEnvironment environment_;
  const cuda::Api& api_;
  const ContextSlot<InContext> slot_;
  TraceNotes notes_;
  TraceReader reader_;
  std::atomic<bool> enabled_ = false;
  // These tell whether every direct launch has had its record.
  std::atomic<uint64_t> dropped_records_ = 0;
  std::atomic<bool> flushed_at_end_ = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TRACE_TRACE_H_
