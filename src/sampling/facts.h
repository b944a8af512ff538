#ifndef WARPLINE_SAMPLING_FACTS_H_
#define WARPLINE_SAMPLING_FACTS_H_

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "recording/loss.h"
#include "recording/recording.h"
#include "sampling/pc_sampler.h"

namespace warpline::sampling {

// What has been collected and not yet handed on. Safe for any thread.
class Facts {
 public:
  // Past this many, timeline records are only counted. They take 48 bytes each to analyse.
  static constexpr uint64_t kMaxActivities = 2'000'000;

  explicit Facts(recording::ProcessInfo info);

  void AddProblem(const absl::Status& error);
  void AddLoss(const recording::LossInfo& loss, uint64_t count = 1);
  void AddDevice(uint32_t gpu, const recording::Device& device);
  void AddSamples(uint32_t gpu, uint32_t period, SampleBatch&& batch);
  void AddClockReading(uint32_t gpu, uint32_t khz);
  void NoteSeveralStreams(uint32_t gpu);
  void AddCubin(recording::CubinId id, std::string image);
  void AddCounts(const recording::FunctionKey& kernel, recording::CountedLaunch counts);
  void AddActivity(recording::Activity activity, std::string_view name);

  // The calling thread has spent the time since `start` on warpline's account. Such stretches may
  // nest, and count once.
  struct SetupStart {
    uint64_t ns = 0;
    uint64_t charged_ns = 0;  // To this thread, so far.
  };
  static SetupStart BeginSetup();
  void AddSetupTime(SetupStart start, std::string_view purpose);
  void AddCountingTime(uint64_t begin_ns, bool window);

  // Collection waited for a trigger, which has now come. Only the first call counts.
  void MarkStart();
  // Collection is over. Only the first call counts.
  void MarkEnd();

  // All since the last call, as a recording of one process.
  recording::Recording Take();

 private:
  const uint64_t process_id_;
  std::mutex mutex_;
  recording::ProcessInfo info_;
  bool start_marked_ = false;
  recording::Recording pending_;  // But for its process, which is:
  recording::Process process_;
  absl::flat_hash_map<std::string, uint32_t> name_ids_;
  uint64_t activity_count_ = 0;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_FACTS_H_
