#include "tests/report/made_up.h"

#include <array>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "attribution/projection/waiting.h"
#include "report/report.h"
#include "report/text.h"

namespace warpline::report {
namespace {

// Each sample is a microsecond.
Cost MadeUpCost(std::vector<Stall> stalls, uint64_t caused_us, Counts counts) {
  Cost cost{.caused_ns = caused_us * 1000, .stalls = std::move(stalls), .counts = counts};
  for (const Stall& stall : cost.stalls) cost.samples += stall.samples;
  cost.time_ns = cost.samples * 1000;
  return cost;
}

Counts MadeUpCounts(uint64_t instructions, uint64_t threads, uint64_t sectors = 0) {
  return {instructions, 32 * instructions, threads, sectors / 32, sectors, sectors / 8, 0, 0};
}

std::string GatherSource() {
  const std::map<int, std::string> code = {{2, "__device__ float Scale(float x) {"},
                                           {3, "  return x < 0 ? sinf(x) : x;"},
                                           {4, "}"},
                                           {10, "__global__ void Gather(float* in, float* out) {"},
                                           {11, "  float v = in[index[i]];"},
                                           {12, "  float s = Scale(bias);"},
                                           {13, "  out[i] = v * s;"},
                                           {50, "  done[i] = 1;"}};
  std::string text;
  for (int line = 1; line <= 60; ++line) {
    text += (code.contains(line) ? code.at(line) : "// filler " + std::to_string(line)) + "\n";
  }
  return text;
}

// `waits` has only instructions and the waits between them.
void DescribeWaiting(Kernel& kernel, model::Kernel waits) {
  std::set<std::string> reasons;
  for (const Stall& stall : kernel.cost.stalls) reasons.insert(stall.reason);
  const model::StallNames names(reasons);
  for (const Line& line : kernel.lines) {
    model::Cost& cost = waits.lines.emplace_back().cost;
    cost.time = model::Time{line.cost.time_ns};
    for (const Stall& stall : line.cost.stalls)
      cost.AddStall({names.KeyOf(stall.reason), stall.samples});
  }
  attribution::DescribeWaiting(waits, names, kernel);
}

Kernel GatherKernel() {
  const Cost use = MadeUpCost({{"long_scoreboard", 8000, 7000}, {"selected", 500}}, 500,
                              MadeUpCounts(100, 3200));
  const Cost helper = MadeUpCost({{"wait", 990, 10}}, 990, MadeUpCounts(100, 800));
  const Cost load = MadeUpCost({{"lg_throttle", 500, 400}}, 8500, MadeUpCounts(100, 3200, 3200));
  const Cost cold = MadeUpCost({{"drain", 10, 10}}, 10, MadeUpCounts(100, 3200));
  const LaunchShape shape{{64, 2, 1}, {256, 1, 1}};
  Kernel kernel{
      .name = "Gather(float*, float*)",
      .mangled_name = "_Z6GatherPfS_",
      .short_name = "Gather",
      .launches = 100,
      .shape = shape,
      .cost = MadeUpCost({{"long_scoreboard", 8000, 7000},
                          {"wait", 990, 10},
                          {"lg_throttle", 500, 400},
                          {"selected", 500},
                          {"drain", 10, 10}},
                         10000, MadeUpCounts(400, 10400, 3200)),
      .time_source = TimeSource::kEvents,
      .time_ns_by_process = {10'000'000},
      .counted_shape = shape,
      .lines = {{Location{0, 13}, "Gather", use, {{2, 8'000'000}}},
                {Location{0, 3}, "Scale", helper, {}, true},
                {Location{0, 11}, "Gather", load},
                {Location{0, 50}, "Gather", cold}},
      .call_sites = {{{}, "Gather", Location{0, 11}, load},
                     {{}, "Gather", Location{0, 12}, helper},
                     {1, "Scale", Location{0, 3}, helper},
                     {{}, "Gather", Location{0, 13}, use},
                     {{}, "Gather", Location{0, 50}, cold}},
      .functions = {{"_Z6GatherPfS_", 7}},
      .instructions =
          {{0, 0x10, 2, 0, Operation::kGlobalLoad, "LDG", "", false, load},
           {0, 0x20, 1, 2, Operation::kSpecialFunction, "MUFU", "", false, helper},
           {0, 0x30, 0, 3, Operation::kFloat32, "FMUL", "", false, use, {{0, 8'000'000}}},
           {0, 0x40, 3, 4, Operation::kExit, "EXIT", "", false, cold}},
      .verdict = {"memory_latency", "bound by memory latency", {"Warps mostly wait for loads."}},
      .findings = {{"uncoalesced_load", 2, 3, 3, "loads are scattered.", "Sort the indices."}},
      .counts_source = CountsSource::kHardware};
  DescribeWaitingOfGather(kernel);
  return kernel;
}

}  // namespace

void DescribeWaitingOfGather(Kernel& kernel, Operation load) {
  DescribeWaiting(kernel, {.instructions = {{.line = 0}, {.line = 2, .operation = load}},
                           .instruction_waits = {{0, 1, 8'000'000, model::kLongScoreboard}}});
}

Results GatherResults() {
  return {
      .kernels = {GatherKernel()},
      .files = {{"/src/gather.cu", true, SourceFile::Text::kAsBuilt, GatherSource()}},
      .devices = {{.name = "Test GPU"}},
      .processes = {{"gather", "node", 42, {}, 900'000'000, 10'000'000, 200'000'000, 5'000'000, 1}},
      .time_ns = 10'000'000,
      .launches = 100,
      .samples = 10'000,
      .lost_samples = 0,
      .blame = true};
}

Results EmulatedResults() {
  Results results = GatherResults();
  results.processes[0].counting_ns = results.processes[0].counting_windows = 0;
  Kernel& kernel = results.kernels[0];
  kernel.counts_source = CountsSource::kEmulated;
  kernel.counted_launches = 1;
  kernel.cost.counts.reset();
  kernel.lines[2].patterns = {{.operation = Operation::kGlobalLoad,
                               .access_bytes = 4,
                               .stride_bytes = 512,
                               .text = "neighbouring threads are 512 bytes apart"}};
  kernel.lines[0].cost.counts = kernel.call_sites[3].cost.counts = std::nullopt;
  kernel.lines[3].cost.counts = {.instructions = 100, .threads = 3200, .predication_known = false};
  kernel.lines[0].depends_on =
      kernel.lines[3].depends_on = {"device_data", Location{0, 11}, "the data loaded on line 11"};
  return results;
}

Results UnsampledResults() {
  Results results = EmulatedResults();
  results.samples = 0;
  results.lost_samples.reset();
  Kernel& kernel = results.kernels[0];
  const auto keep_counts = [](auto& parts) {
    for (auto& part : parts) part.cost = {.counts = part.cost.counts};
  };
  keep_counts(kernel.lines);
  keep_counts(kernel.call_sites);
  keep_counts(kernel.instructions);
  for (Instruction& instruction : kernel.instructions) instruction.waits_for.clear();
  kernel.lines[0].waits_for.clear();
  kernel.lines[1].hidden = false;
  kernel.cost = {.time_ns = results.time_ns, .caused_ns = results.time_ns};
  // The line that holds the time is first, and the load with the most traffic next.
  kernel.lines.push_back(kernel.lines[0]);
  kernel.lines[0] = {.function = "Gather", .cost = kernel.cost};
  kernel.lines[0].cost.counts = Counts{};
  std::swap(kernel.lines[1], kernel.lines[2]);
  const std::array<uint32_t, 4> moved_to{4, 2, 1, 3};
  for (Instruction& instruction : kernel.instructions)
    instruction.line = moved_to[instruction.line];
  DescribeWaiting(kernel, {});
  kernel.why_no_lines = "It has no samples.";
  kernel.verdict = {};
  kernel.findings = {{.kind = "uncoalesced_load",
                      .line = 1,
                      .message = "Loads are scattered.",
                      .has_estimate = false}};
  return results;
}

Results ResultsFullOf(const std::string& text) {
  Results results = GatherResults();
  Kernel& kernel = results.kernels[0];
  kernel.lines[2].depends_on = {.kind = text, .text = text};
  kernel.lines[2].patterns = {{.text = text}};
  for (std::string* field :
       {&kernel.name, &kernel.mangled_name, &kernel.short_name, &kernel.why_uncounted,
        &kernel.why_no_lines, &kernel.verdict.summary, &kernel.verdict.evidence[0],
        &kernel.findings[0].message, &kernel.findings[0].fix, &kernel.cost.stalls[4].reason,
        &kernel.lines[3].cost.stalls[0].reason, &kernel.functions[0].mangled_name,
        &results.files[0].path, &results.devices[0].name, &results.processes[0].program,
        &results.processes[0].host}) {
    *field = text;
  }
  DescribeWaitingOfGather(kernel);
  for (Line& line : kernel.lines) line.function = text;
  for (CallSite& site : kernel.call_sites) site.function = text;
  for (Instruction& instruction : kernel.instructions) instruction.opcode = text;
  results.files[0].text.clear();
  for (int line = 1; line <= 60; ++line) results.files[0].text += text + "\n";
  results.warnings.push_back({text, text});
  return results;
}

Results LargeResults(size_t kernels, size_t lines) {
  Results results = GatherResults();
  results.kernels.clear();
  const std::string source = GatherSource();
  const std::vector<std::string_view> pattern = SourceLines(source);
  results.files[0].text.clear();
  for (size_t line = 0; line < lines; ++line) {
    results.files[0].text.append(pattern[line % pattern.size()]).push_back('\n');
  }
  for (size_t i = 0; i < kernels; ++i) {
    Kernel& kernel = results.kernels.emplace_back(GatherKernel());
    kernel.short_name += std::to_string(i);
    const auto offset = static_cast<uint32_t>(i % (lines / pattern.size()) * pattern.size());
    for (Line& line : kernel.lines) line.location->line += offset;
    for (CallSite& site : kernel.call_sites) site.location->line += offset;
  }
  results.time_ns *= kernels;
  results.launches *= kernels;
  results.samples *= kernels;
  return results;
}

std::string HotspotsOf(const Results& results, const ReportOptions& options) {
  return Written(WriteHotspots, results, options);
}

std::string ListingOf(const Results& results, const ReportOptions& options) {
  std::ostringstream out;
  WriteListing(out, results, options);
  return out.str();
}

std::string RowWith(const std::string& text, const std::string& part) {
  for (const std::string_view view : SourceLines(text)) {
    std::string row(view);
    absl::RemoveExtraAsciiWhitespace(&row);
    if (row.find(part) != std::string::npos) return row;
  }
  return "";
}

}  // namespace warpline::report
