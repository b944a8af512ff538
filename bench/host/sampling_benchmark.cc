// warpline's own share of a launch and of reading samples. The fake driver sets the stage, and is
// kept out of what is timed.

#include <benchmark/benchmark.h>

#include <array>
#include <span>

#include "cuda/api.h"
#include "cuda/pc_sampler.h"
#include "sampling/collector.h"
#include "sampling/recorder.h"
#include "tests/sampling/dismiss_guard.h"
#include "tests/sampling/fake/app.h"
#include "tests/sampling/fake/fake_cuda.h"

namespace warpline::sampling {
namespace {

// Both callbacks of a launch of a short kernel that has often been launched. The few launches that
// are timed also pay for the fake's events, and the fewer that emulation wants for their arguments.
void LaunchCallbacks(benchmark::State& state, const CollectOptions& options) {
  fake_cuda::UseAsCupti();
  DismissCountingGuard();
  fake_cuda::Reset();
  fake_cuda::Define("scale", {.duration = std::chrono::microseconds(1)});
  const fake_cuda::App app;
  const auto collector = Collector::Start({.options = options, .sink = [](const auto&) {}});
  if (!collector.ok()) return state.SkipWithError(collector.status().ToString().c_str());
  app.Launch("scale", {.times = 20});

  std::array<uint64_t, 2> values{};
  std::array<void*, 2> pointers{values.data(), values.data() + 1};
  const cuLaunchKernel_params arguments{app.Function("scale"), 1, 1, 1, 128, 1, 1, 0, nullptr,
                                        pointers.data()};
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData call{.functionName = "cuLaunchKernel",
                          .functionParams = &arguments,
                          .functionReturnValue = &result,
                          .symbolName = "scale",
                          .context = app.context()};
  const auto callback = fake_cuda::DriverCallback();
  while (state.KeepRunning()) {
    values[1] = ++call.correlationId;
    for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
      call.callbackSite = site;
      callback(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &call);
    }
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK_CAPTURE(LaunchCallbacks, lines, {.collect = Collect::kLines});
BENCHMARK_CAPTURE(LaunchCallbacks, timeline, {.collect = Collect::kTimeline});
BENCHMARK_CAPTURE(LaunchCallbacks, samples, {.collect = Collect::kSamples});
BENCHMARK_CAPTURE(LaunchCallbacks, unmatched, {.kernel = "another"});

// An edit of one node in a graph of range(0) nodes, with the fake's share of it.
// The time should not grow with the graph.
void EditGraphNode(benchmark::State& state) {
  fake_cuda::UseAsCupti();
  DismissCountingGuard();
  fake_cuda::Reset();
  const fake_cuda::App app;
  const auto collector = Collector::Start({.sink = [](const auto&) {}});
  if (!collector.ok()) return state.SkipWithError(collector.status().ToString().c_str());
  CUgraph source = app.Capture(std::vector<std::string>(state.range(0), "scale"));
  CUgraphNode first = nullptr;
  size_t count = 1;
  fake_cuda::Must(cuGraphGetNodes(source, &first, &count));
  CUgraphExec graph = app.Instantiate(source);
  const CUDA_KERNEL_NODE_PARAMS launch{app.Function("scale"), 1, 1, 1, 128, 1, 1};
  while (state.KeepRunning())
    fake_cuda::Must(cuGraphExecKernelNodeSetParams(graph, first, &launch));
}
BENCHMARK(EditGraphNode)->Arg(10)->Arg(10'000);

constexpr std::array kSampledReasons{"long_scoreboard", "selected", "wait"};

// A read that gives the records of the one before, which are still in the buffer.
CUptiResult RepeatLastRead(CUpti_PCSamplingGetDataParams* read) {
  const auto& data = *static_cast<CUpti_PCSamplingData*>(read->pcSamplingData);
  for (auto& record : std::span(data.pPcData, data.totalNumPcs)) {
    record.stallReasonCount = 1 + 2 * kSampledReasons.size();  // The total, and each with its twin.
  }
  return CUPTI_SUCCESS;
}

// One read of range(0) instructions, added to the facts that are waiting to be handed on.
void IngestSamples(benchmark::State& state) {
  fake_cuda::UseAsCupti();
  DismissCountingGuard();
  fake_cuda::Reset({.sample_lag = std::chrono::milliseconds(0)});
  fake_cuda::Behaviour behaviour{.samples = {}};
  for (uint32_t i = 0; i < state.range(0); ++i) {
    for (const char* reason : kSampledReasons) behaviour.samples.push_back({16 * i, reason, 5, 2});
  }
  fake_cuda::Define("scale", behaviour);
  const fake_cuda::App app;
  constexpr uint32_t kPeriod = 16;
  absl::StatusOr<cuda::Api> api = cuda::LoadCudaApi();
  const auto sampler =
      api.ok() ? cuda::PcSampler::Enable(*api, app.context(), kPeriod) : api.status();
  if (!sampler.ok() || !(*sampler)->Start().ok()) return state.SkipWithError("cannot sample");
  app.Launch("scale");
  app.Synchronize();

  Recorder facts({});
  facts.AddSamples(0, kPeriod, (*sampler)->Read());
  api->cuptiPCSamplingGetData.pointer = &RepeatLastRead;
  while (state.KeepRunning()) facts.AddSamples(0, kPeriod, (*sampler)->Read());
  state.SetItemsProcessed(state.iterations() * state.range(0));
  (*sampler)->Disable().IgnoreError();
}
BENCHMARK(IngestSamples)->Arg(64)->Arg(4096)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace warpline::sampling
