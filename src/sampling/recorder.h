#ifndef WARPLINE_SAMPLING_RECORDER_H_
#define WARPLINE_SAMPLING_RECORDER_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "base/mutex.h"
#include "cuda/pc_sampler.h"
#include "recording/loss.h"
#include "recording/recording.h"
#include "sampling/launch_ledger.h"

namespace warpline::sampling {

// Holds the facts that have been collected and not yet published. Safe for any thread.
class Recorder {
 public:
  // Past this many, timeline records are only counted. They take 48 bytes each to analyse.
  static constexpr uint64_t kMaxActivities = 2'000'000;

  explicit Recorder(recording::ProcessInfo info, LaunchLedger* ledger = nullptr);

  void AddProblem(const absl::Status& error);
  void AddLoss(const recording::LossInfo& loss, uint64_t count = 1);
  void AddDevice(uint32_t gpu, const recording::Device& device);
  void AddSamples(uint32_t gpu, uint32_t period, cuda::SampleBatch&& batch);
  void AddClockReading(uint32_t gpu, uint32_t khz);
  void NoteSeveralStreams(uint32_t gpu);
  void AddCubin(recording::CubinId id, std::string image);
  void AddCounts(const recording::FunctionKey& kernel, recording::CountedLaunch counts);
  void AddActivity(recording::Activity activity, std::string_view name);
  // A counter of launches that outlives the process, as LaunchLedger::AddCounter gives it. It is
  // null if there is no ledger.
  std::atomic<uint64_t>* AddLastingCounter(std::span<const LaunchLedger::Row> rows) const {
    return ledger_ != nullptr ? ledger_->AddCounter(process_id_, rows) : nullptr;
  }

  // Set-up time is time that a thread of the program's spends in warpline's work. AddSetupTime
  // records the stretch since BeginSetup. Stretches may nest, and their time is counted once.
  struct SetupStart {
    uint64_t ns = 0;
    uint64_t charged_ns = 0;  // The set-up time of this thread so far.
  };
  static SetupStart BeginSetup();
  void AddSetupTime(SetupStart start, std::string_view purpose);
  void AddCountingTime(uint64_t begin_ns, bool window);

  // Collection waited for a trigger, which has now come, or goes on after a pause.
  void MarkStart();
  // Collection pauses. If it never goes on, it has ended here.
  void MarkPause();
  // Collection is over. Only the first call counts.
  void MarkEnd();

  // Returns all facts since the last call, as a recording of one process.
  recording::Recording Take();

 private:
  const uint64_t process_id_;
  LaunchLedger* const ledger_;
  Mutex mutex_;
  recording::ProcessInfo info_ ABSL_GUARDED_BY(mutex_);
  bool start_marked_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<uint64_t> paused_at_ns_ ABSL_GUARDED_BY(mutex_);
  // All but the process, which is the next member.
  recording::Recording pending_ ABSL_GUARDED_BY(mutex_);
  recording::Process process_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, uint32_t> name_ids_ ABSL_GUARDED_BY(mutex_);
  uint64_t activity_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_RECORDER_H_
