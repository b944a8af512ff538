#include "tests/attribution/scene.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <sstream>
#include <stdexcept>

#include "attribution/attribute.h"
#include "attribution/projection/project.h"

namespace warpline::attribution {
namespace {

std::string ReadWhole(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

uint32_t NumberOfMark(const std::string& mark) {
  const std::string source = CallersSource();
  const size_t at = source.find("@" + mark + "\n");
  if (at == std::string::npos) throw std::runtime_error("no mark " + mark);
  return 1 + std::count(source.begin(), source.begin() + static_cast<ptrdiff_t>(at), '\n');
}

using Totals = std::map<std::string, uint64_t>;

void AddTo(Totals& totals, const Cost& cost) {
  totals["time"] += cost.time_ns;
  totals["caused"] += cost.caused_ns;
  totals["samples"] += cost.samples;
  for (const Stall& stall : cost.stalls) {
    totals[stall.reason] += stall.samples;
    totals[stall.reason + " not issued"] += stall.not_issued;
    EXPECT_LE(stall.not_issued, stall.samples);
  }
  const Counts counts = cost.counts.value_or(Counts{});
  totals["instructions"] += counts.instructions;
  totals["threads"] += counts.threads;
  totals["sectors"] += counts.global_sectors.value_or(0);
}

void ExpectKernelToAddUp(const Kernel& kernel) {
  Totals whole;
  Totals lines;
  Totals roots;
  Totals instructions;
  AddTo(whole, kernel.cost);
  AddTo(instructions, {});
  for (const Line& line : kernel.lines) {
    AddTo(lines, line.cost);
    for (const Wait& wait : line.waits_for) EXPECT_NE(&kernel.lines.at(wait.producer), &line);
  }
  std::vector<uint64_t> within(kernel.call_sites.size());
  for (const Instruction& instruction : kernel.instructions) {
    AddTo(instructions, instruction.cost);
    within.at(instruction.call_site) += instruction.cost.samples;
    EXPECT_LT(instruction.line, kernel.lines.size());
    EXPECT_LT(instruction.function, kernel.functions.size());
  }
  for (size_t i = kernel.call_sites.size(); i-- > 0;) {
    const CallSite& site = kernel.call_sites[i];
    EXPECT_EQ(site.cost.samples, within[i]);
    if (site.parent) {
      ASSERT_LT(*site.parent, i);
      within[*site.parent] += site.cost.samples;
    } else {
      AddTo(roots, site.cost);
    }
  }
  // A count of the whole is known only if that of every line is.
  const auto leave_out_unless = [&](bool known, const char* count) {
    if (!known) lines[count] = roots[count] = instructions[count] = 0;
  };
  leave_out_unless(kernel.cost.counts.has_value(), "instructions");
  leave_out_unless(kernel.cost.counts.has_value(), "threads");
  leave_out_unless(kernel.cost.counts && kernel.cost.counts->global_sectors, "sectors");
  for (const Line& line : kernel.lines) {
    EXPECT_TRUE(line.cost.counts || !kernel.cost.counts);
    EXPECT_TRUE(line.cost.counts || line.depends_on || !kernel.counts_source);
  }
  EXPECT_EQ(lines, whole);
  EXPECT_EQ(roots, whole);
  if (kernel.cost.samples == 0) instructions["time"] = instructions["caused"] = whole["time"];
  EXPECT_EQ(instructions, whole);
  EXPECT_EQ(kernel.cost.caused_ns, kernel.cost.time_ns);
  EXPECT_EQ(std::reduce(kernel.time_ns_by_process.begin(), kernel.time_ns_by_process.end()),
            kernel.cost.time_ns);
}

}  // namespace

Scene::Scene(const std::string& build) {
  recording.cubins[cubin_id] =
      ReadWhole(WARPLINE_BINARY_DIR "/tests/cubins/callers_" + build + ".cubin");
  cubin = symbolize::Cubin::Open(recording.cubins[cubin_id]).value();
  AddProcess(0);
}

void Scene::AddProcess(uint32_t rank, recording::Collect collect) {
  ++process_id;
  process().info = {.program = "scene", .rank = rank, .collect = collect, .complete = true};
  gpu().device = {.name = "Test GPU", .sm_version = 90, .sm_count = 100, .clock_khz = 1'000'000};
  gpu().period = 10;
}

std::vector<uint32_t> Scene::Pcs(const std::string& function, Operation operation) const {
  const auto code = cubin->Decode(*cubin->FindFunction(function));
  std::vector<uint32_t> pcs;
  for (uint32_t i = 0; i < code->instructions().size(); ++i) {
    if (code->instructions()[i].operation == operation)
      pcs.push_back(i * symbolize::kInstructionBytes);
  }
  return pcs;
}

uint32_t Scene::Pc(const std::string& function, Operation operation,
                   const std::string& mark) const {
  const uint32_t line = NumberOfMark(mark);
  for (const uint32_t pc : Pcs(function, operation)) {
    for (const symbolize::Frame& frame : cubin->Frames(*cubin->FindFunction(function), pc)) {
      if (frame.line == line && cubin->files()[frame.file].path.ends_with("callers.cu")) return pc;
    }
  }
  throw std::runtime_error("no such instruction at " + mark);
}

void Scene::Sample(const std::string& function, uint32_t pc, uint64_t samples,
                   const std::string& reason) {
  if (reason == "selected") pc += symbolize::kInstructionBytes;  // As the hardware reports it.
  recording::SampleCount& count =
      recording.samples[{Key(function), process_id, 0, gpu().period}][reason][pc];
  count.samples += samples;
  count.not_issued += reason == "selected" ? 0 : samples / 2;
  gpu().busy[Key(function)].samples += samples;
  gpu().busy[Key(function)].sm_cycles += samples << gpu().period;
}

void Scene::Count(const std::string& kernel, const std::string& function, uint32_t pc,
                  uint64_t executions) {
  namespace metric = recording::metric;
  recording::CountedLaunch& counted = recording.counts[{Key(kernel), {}, kFullGrid}];
  counted.shape = kFullGrid;
  counted.metrics = {metric::kInstructions, metric::kThreads, metric::kThreadsPredicatedOn,
                     metric::kGlobalSectors, metric::kGlobalSectorsIdeal};
  recording::FunctionCounts& counts = counted.functions[Key(function)];
  counts[metric::kInstructions][pc] = executions;
  counts[metric::kThreads][pc] = counts[metric::kThreadsPredicatedOn][pc] = 32 * executions;
}

recording::CountedLaunch& Scene::Emulate(const std::string& kernel, uint64_t executions,
                                         const recording::Shape& shape) {
  namespace metric = recording::metric;
  constexpr auto kSource = recording::CountSource::kEmulated;
  recording::CountedLaunch& counted = recording.counts[{Key(kernel), kSource, shape}];
  counted = {
      .shape = shape, .source = kSource, .metrics = {metric::kAll.begin(), metric::kAll.end()}};
  recording::FunctionCounts& counts = counted.functions[Key(kernel)];
  const size_t bytes = cubin->FindFunction(kernel)->code.size();
  for (uint32_t pc = 0; pc < bytes; pc += symbolize::kInstructionBytes) {
    counts[metric::kInstructions][pc] = executions;
    counts[metric::kThreads][pc] = counts[metric::kThreadsPredicatedOn][pc] = 32 * executions;
  }
  return counted;
}

recording::Launches& Scene::Launch(const std::string& kernel, uint64_t count,
                                   const recording::Shape& shape) {
  recording::Launches& launches = gpu().launches[Key(kernel)][shape];
  launches.count = count;
  launches.blocks = count * shape.grid[0];
  return launches;
}

void Scene::Trace(const std::string& kernel, uint64_t count, uint64_t each_ns,
                  const recording::Shape& shape) {
  Launch(kernel, count, shape).traced = DurationsOf(std::vector(count, each_ns));
}

Results Scene::Analyze(const AnalysisOptions& options) const {
  Results results = Project(Attribute(recording, options).value());
  ExpectToAddUp(results);
  return results;
}

recording::Durations DurationsOf(const std::vector<uint64_t>& each_ns) {
  recording::Durations durations{.count = each_ns.size()};
  for (const uint64_t ns : each_ns) {
    durations.total_ns += ns;
    durations.total_squared_ns += static_cast<double>(ns) * static_cast<double>(ns);
  }
  return durations;
}

std::string CallersSource() {
  return ReadWhole(WARPLINE_SOURCE_DIR "/tests/attribution/kernels/callers.cu");
}

const Kernel& KernelNamed(const Results& results, const std::string& mangled_name) {
  for (const Kernel& kernel : results.kernels) {
    if (kernel.mangled_name == mangled_name) return kernel;
  }
  throw std::runtime_error("no kernel " + mangled_name);
}

const Line* MarkedLine(const Results& results, const Kernel& kernel, const std::string& mark) {
  const uint32_t number = NumberOfMark(mark);
  for (const Line& line : kernel.lines) {
    if (line.location && line.location->line == number &&
        results.files.at(line.location->file).path.ends_with("callers.cu")) {
      return &line;
    }
  }
  return nullptr;
}

Cost CostOf(const Results& results, const std::string& mark) {
  const Line* line = MarkedLine(results, results.kernels.at(0), mark);
  return line == nullptr ? Cost{} : line->cost;
}

std::string WarningText(const Results& results, const std::string& code) {
  for (const Warning& warning : results.warnings) {
    if (warning.code == code) return warning.message;
  }
  return "";
}

void ExpectToAddUp(const Results& results) {
  uint64_t time_ns = 0;
  for (const Kernel& kernel : results.kernels) {
    SCOPED_TRACE(kernel.name);
    ExpectKernelToAddUp(kernel);
    EXPECT_LT(kernel.device, results.devices.size());
    time_ns += kernel.cost.time_ns;
  }
  EXPECT_EQ(time_ns, results.time_ns);
}

}  // namespace warpline::attribution
