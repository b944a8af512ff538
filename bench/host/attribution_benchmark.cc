// The first three cases read the cubin that WARPLINE_CUBIN names: any that has a line table.

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "advice/advise.h"
#include "attribution/attribute.h"
#include "attribution/projection/project.h"
#include "attribution/timeline/analyze.h"
#include "report/report.h"
#include "symbolize/cubin.h"

namespace warpline::attribution {
namespace {

double StatusMegabytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> kilobytes;
  }
  return kilobytes / 1024;
}

// Times `work`, and reports how far it raised the process's memory.
template <typename Work>
void TimeWithPeakMemory(benchmark::State& state, Work work) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;  // Resets the peak.
  const double before = StatusMegabytes("VmRSS:");
  while (state.KeepRunning()) {
    work();
    // A report starts with a cold heap. Without this, only the small cases would find a warm one.
    state.PauseTiming();
    malloc_trim(0);
    state.ResumeTiming();
  }
  state.counters["peak_MB"] = StatusMegabytes("VmHWM:") - before;
  state.SetItemsProcessed(state.iterations() * state.range());
}

// As many copies of the cubin as it takes, with samples at every instruction.
void TimeOnSampledCubin(benchmark::State& state, void (*work)(const recording::Recording&)) {
  const char* path = std::getenv("WARPLINE_CUBIN");
  std::ostringstream image;
  image << std::ifstream(path != nullptr ? path : "").rdbuf();
  const auto cubin = symbolize::Cubin::Open(image.str());
  if (!cubin.ok() || !(*cubin)->has_lines()) {
    return state.SkipWithError("WARPLINE_CUBIN must name a cubin with a line table");
  }
  recording::Recording recording;
  recording::Gpu& gpu = recording.processes[1].gpus[0];
  gpu.device = {.sm_version = 90, .sm_count = 132, .clock_khz = 1'980'000};
  int64_t left = state.range();
  for (recording::CubinId id = 1; left > 0; ++id) {
    recording.cubins[id] = image.str();
    for (const symbolize::Function& function : (*cubin)->functions()) {
      const recording::FunctionKey key{id, function.name};
      for (uint32_t pc = 0; pc < function.code.size() && left > 0;
           pc += symbolize::kInstructionBytes, --left) {
        recording.samples[{key}]["selected"][pc] = {10, 0};
        recording.samples[{key}][pc % 48 == 0 ? "wait" : "long_scoreboard"][pc] = {90, 10};
        gpu.busy[key].samples += 100;
        gpu.busy[key].sm_cycles += 100 << 16;
      }
    }
  }
  TimeWithPeakMemory(state, [&] { work(recording); });
}

void AttributePcs(benchmark::State& state) {
  TimeOnSampledCubin(state, [](const recording::Recording& recording) {
    benchmark::DoNotOptimize(Attribute(recording, {}));
  });
}
BENCHMARK(AttributePcs)->Arg(100'000)->Arg(1'000'000)->Unit(benchmark::kMillisecond);

void AttributeAndReportPcs(benchmark::State& state) {
  TimeOnSampledCubin(state, [](const recording::Recording& recording) {
    model::Analysis analysis = Attribute(recording, {}).value();
    advice::Advise(analysis);
    std::ostringstream out;
    report::WriteHotspots(out, Summarize(analysis), {});
  });
}
BENCHMARK(AttributeAndReportPcs)->Arg(100'000)->Arg(1'000'000)->Unit(benchmark::kMillisecond);

// What Profile::results() and the exports need: every instruction and call site as a public struct.
// A Profile keeps its summary beside them, and so does this.
void AttributeAndListPcs(benchmark::State& state) {
  TimeOnSampledCubin(state, [](const recording::Recording& recording) {
    model::Analysis analysis = Attribute(recording, {}).value();
    advice::Advise(analysis);
    const Results summary = Summarize(analysis);
    benchmark::DoNotOptimize(AddDetail(summary, std::move(analysis)));
  });
}
BENCHMARK(AttributeAndListPcs)->Arg(100'000)->Arg(1'000'000)->Unit(benchmark::kMillisecond);

// Launches from two threads on four streams, each a call and a kernel.
void AnalyzeActivities(benchmark::State& state) {
  using recording::Activity;
  recording::Recording recording;
  recording::Process& process = recording.processes[1];
  process.names = {{1, "cudaLaunchKernel"}, {2, "step"}};
  for (uint32_t i = 1; i <= state.range() / 2; ++i) {
    const uint64_t ns = uint64_t{i} * 8000;
    process.activities.push_back({.kind = Activity::Kind::kCall,
                                  .name = 1,
                                  .start_ns = ns,
                                  .end_ns = ns + 3000,
                                  .thread = i % 2,
                                  .correlation = i});
    process.activities.push_back({.kind = Activity::Kind::kKernel,
                                  .name = 2,
                                  .start_ns = ns + 5000,
                                  .end_ns = ns + 6000 + uint64_t{i} * 7919 % 5000,
                                  .stream = i % 4,
                                  .correlation = i});
  }
  TimeWithPeakMemory(state, [&] { benchmark::DoNotOptimize(AnalyzeTimeline(recording, {})); });
}
BENCHMARK(AnalyzeActivities)->Arg(200'000)->Arg(2'000'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace warpline::attribution
