#include "tests/sampling/fixture.h"

#include <stdexcept>
#include <thread>
#include <utility>

#include "cuda/problem.h"
#include "recording/merge.h"
#include "tests/sampling/dismiss_guard.h"

namespace warpline::sampling {
namespace {

void AddDurations(recording::Durations& total, const recording::Durations& more) {
  total.count += more.count;
  total.total_ns += more.total_ns;
}

}  // namespace

const recording::Process& Collected::process() const {
  if (processes.size() != 1) throw std::runtime_error("the recording is not of one process");
  return processes.begin()->second;
}

uint64_t Collected::SamplesOf(const std::string& kernel) const {
  uint64_t total = 0;
  for (const auto& [key, by_reason] : samples) {
    if (key.function.name != kernel) continue;
    for (const auto& [reason, by_pc] : by_reason) {
      for (const auto& [pc, count] : by_pc) total += count.samples;
    }
  }
  return total;
}

recording::Launches Collected::LaunchesOf(const std::string& kernel) const {
  recording::Launches total;
  for (const auto& [ordinal, gpu] : process().gpus) {
    for (const auto& [key, by_shape] : gpu.launches) {
      if (key.name != kernel) continue;
      for (const auto& [shape, launches] : by_shape) {
        total.count += launches.count;
        total.in_graphs += launches.in_graphs;
        total.unsampled += launches.unsampled;
        total.blocks += launches.blocks;
        total.sms = std::max(total.sms, launches.sms);
        AddDurations(total.traced, launches.traced);
        AddDurations(total.timed, launches.timed);
        AddDurations(total.timed_roughly, launches.timed_roughly);
        AddDurations(total.timed_alone, launches.timed_alone);
        AddDurations(total.timed_in_front, launches.timed_in_front);
      }
    }
  }
  return total;
}

bool Collected::Counted(const std::string& kernel) const {
  for (const auto& [key, launch] : counts) {
    if (key.kernel.name == kernel) return true;
  }
  return false;
}

recording::CountedLaunch Collected::CountsOf(const std::string& kernel) const {
  for (const auto& [key, launch] : counts) {
    if (key.kernel.name == kernel) return launch;
  }
  ADD_FAILURE() << kernel << " was not counted";
  return {};
}

uint64_t Collected::Total(const std::string& kernel, const char* metric) const {
  uint64_t total = 0;
  for (auto& [key, by_metric] : CountsOf(kernel).functions) {
    for (const auto& [pc, count] : by_metric[metric]) total += count;
  }
  return total;
}

std::optional<recording::Uncounted> Collected::WhyUncounted(const std::string& kernel) const {
  for (const auto& [key, why] : uncounted) {
    if (key.name == kernel && !Counted(kernel)) return why;
  }
  return std::nullopt;
}

uint64_t Collected::Lost(const recording::LossInfo& loss) const {
  const auto found = losses.find(std::string(loss.code));
  return found != losses.end() ? found->second : 0;
}

std::vector<std::string> Collected::ProblemCodes() const {
  std::vector<std::string> codes;
  for (const recording::Problem& problem : problems) codes.push_back(problem.code);
  return codes;
}

recording::FunctionKey KeyOf(const std::string& kernel, const std::string& cubin) {
  return {fake_cuda::CubinCrc(cubin), kernel};
}

std::string ModeName(const testing::TestParamInfo<Collect>& mode) {
  if (mode.param == Collect::kLines) return "Lines";
  return mode.param == Collect::kTimeline ? "Timeline" : "Samples";
}

void WaitUntil(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("waited in vain");
    std::this_thread::sleep_for(milliseconds(1));
  }
}

void SamplingTest::SetUp() { fake_cuda::UseAsCupti(); }

void SamplingTest::TearDown() { BeginAnew(); }

void SamplingTest::BeginAnew(const fake_cuda::Machine& machine) {
  fake_cuda::ReleaseAll();
  Stop();
  fake_cuda::FailNothing();
  DismissCountingGuard();
  for (const fake_cuda::Violation& violation : fake_cuda::TakeViolations()) {
    ADD_FAILURE() << violation.text;
  }
  const fake_cuda::Footprint left = fake_cuda::CurrentFootprint();
  // A collector that could not let go still holds the fake's handles, which Reset would free.
  ASSERT_TRUE(left == fake_cuda::Footprint{})
      << "left behind: subscribed " << left.subscribed << ", enabled " << left.enabled_contexts
      << ", sampling " << left.sampling_contexts << ", counting " << left.counting_contexts
      << ", traced " << left.traced_kinds << ", events " << left.events << ", streams "
      << left.streams << ", PM objects " << left.pm_objects;
  fake_cuda::Reset(machine);
}

std::optional<recording::Problem> SamplingTest::TryToStart(Collector::Config config) {
  if (config.options.count_budget == CollectOptions().count_budget) {
    config.options.count_budget = std::chrono::hours(1);
  }
  fake_cuda::ForbidInstrumentation(!config.counts_only);
  config.sink = [this](recording::Recording later) {
    const std::lock_guard lock(mutex_);
    recording::Merge(collected_, std::move(later));
  };
  auto started = Collector::Start(std::move(config));
  if (!started.ok()) return cuda::ToProblem(started.status());
  collector_ = *std::move(started);
  return std::nullopt;
}

void SamplingTest::Start(const CollectOptions& options) {
  if (const auto problem = TryToStart({.options = options})) {
    throw std::runtime_error(problem->message);
  }
}

void SamplingTest::StartCounting(const CollectOptions& options, ShapesByKernel shapes) {
  if (const auto problem = TryToStart({.options = options,
                                       .counts_only = true,
                                       .loaded_cubins = {fake_cuda::CubinWithLines()},
                                       .counted_shapes = std::move(shapes)})) {
    throw std::runtime_error(problem->message);
  }
}

recording::Problem SamplingTest::Refusal(const CollectOptions& options) {
  if (const auto problem = TryToStart({.options = options})) return *problem;
  throw std::runtime_error("collection began");
}

Collected SamplingTest::SoFar() {
  const std::lock_guard lock(mutex_);
  return collected_;
}

Collected SamplingTest::Stop() {
  collector_.reset();
  const std::lock_guard lock(mutex_);
  return std::exchange(collected_, {});
}

}  // namespace warpline::sampling
