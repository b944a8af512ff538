#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

#include "recording/file.h"

namespace warpline::recording {
namespace {

// A folder for one benchmark's files.
class RecordingFolder {
 public:
  RecordingFolder() { std::filesystem::create_directory(path_); }
  RecordingFolder(const RecordingFolder&) = delete;
  RecordingFolder& operator=(const RecordingFolder&) = delete;
  ~RecordingFolder() { std::filesystem::remove_all(path_); }

  std::string File(int64_t number) const { return path_ / (std::to_string(number) + ".wlp"); }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("warpline-bench-" + std::to_string(getpid()));
};

// Kernels of 1,000 sampled instructions each.
Recording WithSampledPcs(int64_t pcs) {
  Recording recording;
  for (int64_t i = 0; i < pcs; ++i) {
    const FunctionKey kernel{1, "kernel" + std::to_string(i / 1000)};
    recording.samples[{kernel}][i % 3 == 0 ? "wait" : "long_scoreboard"][i % 1000 * 16] = {90, 10};
  }
  return recording;
}

void Require(benchmark::State& state, const absl::Status& status) {
  if (!status.ok()) state.SkipWithError(status.ToString().c_str());
}

void SaveSamples(benchmark::State& state) {
  const RecordingFolder folder;
  const Recording recording = WithSampledPcs(state.range());
  while (state.KeepRunning()) Require(state, Save(recording, folder.File(0)));
  state.SetItemsProcessed(state.iterations() * state.range());
}
BENCHMARK(SaveSamples)->Arg(100'000)->Arg(1'000'000)->Unit(benchmark::kMillisecond);

void LoadSamples(benchmark::State& state) {
  const RecordingFolder folder;
  Require(state, Save(WithSampledPcs(state.range()), folder.File(0)));
  while (state.KeepRunning()) Require(state, Load(folder.File(0)).status());
  state.SetItemsProcessed(state.iterations() * state.range());
}
BENCHMARK(LoadSamples)->Arg(100'000)->Arg(1'000'000)->Unit(benchmark::kMillisecond);

// What the profiled process does each second.
void AppendSamples(benchmark::State& state) {
  const RecordingFolder folder;
  const auto writer = Writer::Create(folder.File(0)).value();
  const Recording second = WithSampledPcs(state.range());
  while (state.KeepRunning()) Require(state, writer->Append(second));
  state.SetItemsProcessed(state.iterations() * state.range());
}
BENCHMARK(AppendSamples)->Arg(10'000)->Unit(benchmark::kMillisecond);

void AppendActivities(benchmark::State& state) {
  const RecordingFolder folder;
  const auto writer = Writer::Create(folder.File(0)).value();
  Recording second;
  for (uint32_t i = 0; i < state.range(); ++i) {
    const uint64_t start = 1'000'000'000'000 + uint64_t{5000} * i;
    second.processes[~uint64_t{0} / 3].activities.push_back(
        {.name = 1, .start_ns = start, .end_ns = start + 2000, .stream = 7, .correlation = i});
  }
  while (state.KeepRunning()) Require(state, writer->Append(second));
  state.SetItemsProcessed(state.iterations() * state.range());
}
BENCHMARK(AppendActivities)->Arg(200'000)->Unit(benchmark::kMillisecond);

void MergeRanks(benchmark::State& state) {
  const RecordingFolder folder;
  std::vector<std::string> files;
  Recording rank = WithSampledPcs(10'000);
  for (int64_t i = 0; i < state.range(); ++i) {
    rank.processes = {{i, Process{}}};
    Require(state, Save(rank, files.emplace_back(folder.File(i))));
  }
  while (state.KeepRunning()) Require(state, LoadAll(files).status());
  state.SetItemsProcessed(state.iterations() * state.range());
}
BENCHMARK(MergeRanks)->Arg(16)->Arg(256)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace warpline::recording
