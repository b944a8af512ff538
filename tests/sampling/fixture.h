// The real collector on the fake driver and CUPTI.

#ifndef WARPLINE_TESTS_SAMPLING_FIXTURE_H_
#define WARPLINE_TESTS_SAMPLING_FIXTURE_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "recording/loss.h"
#include "recording/recording.h"
#include "sampling/collector.h"
#include "tests/sampling/fake/app.h"
#include "tests/sampling/fake/fake_cuda.h"

namespace warpline::sampling {

using fake_cuda::App;
using fake_cuda::Calls;
using fake_cuda::kSamplesPerLaunch;
using fake_cuda::Must;
using fake_cuda::Runs;
using std::chrono::milliseconds;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A recording of one process, with the questions that tests ask. Kernels are named without their
// cubin, and numbers are totals over cubins, GPUs and shapes.
struct Collected : recording::Recording {
  const recording::Process& process() const;
  uint64_t SamplesOf(const std::string& kernel) const;
  recording::Launches LaunchesOf(const std::string& kernel) const;
  bool Counted(const std::string& kernel) const;
  recording::CountedLaunch CountsOf(const std::string& kernel) const;
  // The sum of a metric over the instructions, in the first counts of `kernel`.
  uint64_t Total(const std::string& kernel, const char* metric) const;
  // Nothing if it was counted, or if no reason is given.
  std::optional<recording::Uncounted> WhyUncounted(const std::string& kernel) const;
  uint64_t Lost(const recording::LossInfo& loss) const;
  std::vector<std::string> ProblemCodes() const;
};

recording::FunctionKey KeyOf(const std::string& kernel,
                             const std::string& cubin = fake_cuda::CubinWithLines());

std::string ModeName(const testing::TestParamInfo<Collect>& mode);

// Throws if `condition` does not come true in a minute.
void WaitUntil(const std::function<bool()>& condition);

// Fails a test in which a rule of CUPTI's is broken, or after which anything is left switched on.
class SamplingTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Makes those checks, and goes on as in a process that has not used CUDA.
  void BeginAnew(const fake_cuda::Machine& machine = {});

  // The default budget for counting becomes an hour, which no stall of the host can use up.
  std::optional<recording::Problem> TryToStart(Collector::Config config);
  // Throws if it fails.
  void Start(const CollectOptions& options = {});
  // The same for the second run of a pair, in which the hardware counts.
  void StartCounting(const CollectOptions& options = {}, ShapesByKernel shapes = {});
  // The problem that keeps collection from starting. Throws if there is none.
  recording::Problem Refusal(const CollectOptions& options = {});
  Collector& collector() { return *collector_; }

  // What the sink has been given since the start.
  Collected SoFar();
  Collected Stop();

 private:
  std::mutex mutex_;
  Collected collected_;
  std::unique_ptr<Collector> collector_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_TESTS_SAMPLING_FIXTURE_H_
