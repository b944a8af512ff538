// report_write_page KIND [TEXT]: writes made-up results as a page, Markdown or SARIF, for the tests
// in this folder. The last two have TEXT in every string that a recording controls.

#include <functional>
#include <iostream>
#include <map>
#include <string>

#include "report/diff.h"
#include "report/page/html.h"
#include "report/report.h"
#include "tests/report/made_up.h"

namespace warpline::report {
namespace {

constexpr uint64_t kMs = 1'000'000;
constexpr char kMarkup[] = R"(</script><!--"'><img src=x onerror=alert(1)>)";

// The first kernel's 10 ms are apportioned to two lines of `function`, which one line of main.py
// calls. The launches of the first line are inside a range.
Results WithCallers(Results results, const std::string& function) {
  const std::string path = "/src/" + function + ".py";
  results.host_frames = {{function, path, 7, "y = project(x)", false, true},
                         {function, path, 9, "return " + function + "(y)", false, true},
                         {"<module>", "/src/main.py", 3, "model(batch)", false, true}};
  const std::string range = function + " step";
  results.kernels[0].callers = {{{0, 2}, "aten::mm", "", {range}, 75, 75, 7'500'000, true},
                                {{1, 2}, "", "", {}, 25, 25, 2'500'000, true}};
  results.host_lines = {{0, 0, "aten::mm", 75, 7'500'000, 7'500'000, {{0, 7'500'000}}, true},
                        {1, 1, "", 25, 2'500'000, 2'500'000, {{0, 2'500'000}}, true},
                        {2, {}, "", 0, 0, 10 * kMs, {{0, 10 * kMs}}, false}};
  results.ranges = {{range, 75, 7'500'000, 7'500'000, {{0, 7'500'000}}, true}};
  return results;
}

// A library's kernel, which has no lines.
Results LibraryResults() {
  Results results = GatherResults();
  Kernel& kernel = results.kernels[0];
  kernel.lines = {{.function = "Gather", .cost = kernel.cost}};
  kernel.call_sites = {{.function = "Gather", .cost = kernel.cost}};
  kernel.instructions.clear();
  kernel.findings = {{.estimated_speedup = 2, .estimated_total_speedup = 1.002}};
  return results;
}

// As torch.compile makes it: the file is named by a hash, and few of the launches were seen. The
// second kernel has a finding of unknown worth, and too little time for that to matter.
Results CompiledResults() {
  Results results = WithCallers(LargeResults(2, 120), "attend");
  results.files[0].path = "/cache/clsb2qpdgvfrjzr7367gqzdxhyqekrybsmvl36gnefy5cbdxzw6z.py";
  results.kernels[0].short_name = "triton_poi_fused__scaled_dot...nspose_unsqueeze_view_where_6";
  results.kernels[0].time_error = 0.44;
  results.kernels[1].cost.time_ns = 1000;
  results.kernels[1].findings = {{.message = "The grid is small."}};
  results.host_lines[0].launches_estimated = true;
  return results;
}

// The counts of the load on line 11 are unknown.
Results IndirectResults() {
  Results results = EmulatedResults();
  Kernel& kernel = results.kernels[0];
  kernel.instructions[0].cost.counts = kernel.lines[2].cost.counts = std::nullopt;
  kernel.lines[2].patterns.clear();
  kernel.lines[2].depends_on = {.kind = "device_data", .text = "an index"};
  return results;
}

// It reaches half of what the bandwidth allows at its 2 FLOP a byte.
Results PipelineResults() {
  Results results = EmulatedResults();
  results.devices[0].memory_bytes_per_second = 2e12;
  Kernel& kernel = results.kernels[0];
  kernel.traffic = {.source = TrafficSource::kModel,
                    .dram_bytes_per_second = 1e12,
                    .flops_per_second = 2e12,
                    .flops_per_byte = 2,
                    .ridge_flops_per_byte = 20};
  kernel.roles = {{"producer", {0}, {2}, 0.25, {{"consumers", 1, 0.75}}},
                  {"consumer", {1, 2, 3, 4}, {0, 1}, 0.9, {{"bulk copy", 0, 0.1}}}};
  kernel.findings[0].estimated_speedup_range = {2, 4};
  return results;
}

// Two ranks, with a launch of 5 µs every 10 µs. That is more than a page holds.
Timeline EvenLaunches() {
  constexpr uint64_t kLaunches = 150'000;
  constexpr uint64_t kPeriodNs = 10'000;
  ProcessTimeline process{.wall_ns = kLaunches * kPeriodNs, .names = {"", "Gather"}};
  GpuTimeline& gpu = process.gpus.emplace_back();
  gpu.kernel_ns = gpu.idle_ns = process.wall_ns / 2;
  for (uint64_t start = 0; start < process.wall_ns; start += kPeriodNs) {
    gpu.work.push_back({.name = 1, .kernel = 0, .start_ns = start, .end_ns = start + 5000});
  }
  Timeline timeline{.processes = {process, process}};
  timeline.processes[1].process = 1;
  return timeline;
}

void WriteEvenLaunches() {
  Results results = GatherResults();
  results.processes.push_back(results.processes[0]);
  results.processes[0].rank = 0;
  results.processes[1].rank = 1;
  const Timeline timeline = EvenLaunches();
  WriteHtml(std::cout, results, {}, &timeline, nullptr);
}

// Stream 2 stands still for the 4 ms of a kernel on stream 1.
void WriteTwoStreams() {
  ProcessTimeline process{.wall_ns = 5 * kMs, .names = {"", "Gather"}};
  GpuTimeline& gpu = process.gpus.emplace_back();
  gpu.work = {{.name = 1, .stream = 1, .kernel = 0, .start_ns = 0, .end_ns = 4 * kMs},
              {.name = 1, .stream = 2, .kernel = 0, .start_ns = 4 * kMs, .end_ns = 5 * kMs}};
  gpu.gaps = {{0, 4 * kMs, GapCause::kDependency, 2, std::nullopt, 1, 1}};
  gpu.groups = {{0, 1, 4 * kMs}};
  const Timeline timeline{.processes = {process}};
  WriteHtml(std::cout, GatherResults(), {}, &timeline, nullptr);
}

// One kernel is 24.9% slower, as is its first caller. The other has no time in the old profile.
void WriteChanges(const std::string& function) {
  const Results results = WithCallers(LargeResults(2, 120), function);
  const Difference slower{10 * kMs, 12'490'000, 1000, Change::kSlower};
  const Comparison comparison{
      .time = slower,
      .kernels = {{.old_kernel = 0, .new_kernel = 0, .short_name = "Gather0", .time = slower},
                  {.old_kernel = 1,
                   .new_kernel = 1,
                   .short_name = "Gather1",
                   .time = {.new_ns = 10 * kMs}}},
      .callers = {{0, 0, results.host_frames[0], "aten::mm", slower}}};
  WriteComparisonHtml(std::cout, comparison, results, results, {function + ".wlp", "new.wlp"});
}

void WriteMarkdownChanges(const std::string& text) {
  const Results results = WithCallers(ResultsFullOf(text), text);
  const Difference slower{10 * kMs, 12 * kMs, 1000, Change::kSlower};
  const Comparison comparison{
      .time = slower,
      .kernels = {{.new_kernel = 0,
                   .short_name = text,
                   .old_verdict = {.summary = "fast"},
                   .new_verdict = results.kernels[0].verdict,
                   .time = slower,
                   .lines = {{.file = text, .new_number = 11, .text = text, .time = slower}}}},
      .warnings = results.warnings,
      .callers = {{0, 0, results.host_frames[0], text, slower}}};
  WriteDiffMarkdown(std::cout, comparison, results, {});
}

void WritePage(const Results& results) { WriteHtml(std::cout, results, {}, nullptr, nullptr); }

}  // namespace
}  // namespace warpline::report

int main(int argc, char** argv) {
  using namespace warpline::report;  // NOLINT(google-build-using-namespace)
  const std::string text = argc > 2 ? argv[2] : "";
  const auto full_of_text = [&] { return WithCallers(ResultsFullOf(text), text); };
  const std::map<std::string, std::function<void()>> writers = {
      {"gather", [] { WritePage(GatherResults()); }},
      {"emulated", [] { WritePage(EmulatedResults()); }},
      {"indirect", [] { WritePage(IndirectResults()); }},
      {"unsampled", [] { WritePage(UnsampledResults()); }},
      {"large", [] { WritePage(LargeResults(1000, 20'000)); }},
      {"callers", [] { WritePage(WithCallers(GatherResults(), "attend")); }},
      {"library", [] { WritePage(WithCallers(LibraryResults(), "attend")); }},
      {"compiled", [] { WritePage(CompiledResults()); }},
      {"pipeline", [] { WritePage(PipelineResults()); }},
      {"markup", [] { WritePage(WithCallers(ResultsFullOf(kMarkup), kMarkup)); }},
      {"markdown", [&] { WriteMarkdown(std::cout, full_of_text(), {}); }},
      {"markdown-callers",
       [&] { WriteMarkdown(std::cout, full_of_text(), {.by = warpline::RankBy::kCaller}); }},
      {"markdown-changes", [&] { WriteMarkdownChanges(text); }},
      {"markdown-large", [] { WriteMarkdown(std::cout, LargeResults(1000, 60), {.top = 1000}); }},
      {"sarif", [&] { WriteSarif(std::cout, full_of_text(), {}); }},
      {"launches", WriteEvenLaunches},
      {"streams", WriteTwoStreams},
      {"changes", [] { WriteChanges("attend"); }},
      {"markup-changes", [] { WriteChanges(kMarkup); }}};
  const auto writer = writers.find(argc > 1 ? argv[1] : "");
  if (writer == writers.end()) {
    std::cerr << "Name one of:";
    for (const auto& [kind, write] : writers) std::cerr << ' ' << kind;
    std::cerr << '\n';
    return 2;
  }
  writer->second();
}
