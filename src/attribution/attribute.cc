#include "attribution/attribute.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "attribution/breakdown/breakdown.h"
#include "attribution/breakdown/patterns.h"
#include "attribution/callers/share_time.h"
#include "attribution/gather/kernel_facts.h"
#include "attribution/gather/kernel_time.h"
#include "attribution/gather/run_time.h"
#include "attribution/gather/sampling_outcome.h"
#include "attribution/gather/why_missing.h"
#include "attribution/source/source_files.h"
#include "attribution/source/symbols.h"
#include "attribution/warnings.h"
#include "re2/re2.h"
#include "symbolize/names.h"

namespace warpline::attribution {
namespace {

Process ToProcess(const recording::Process& process) {
  const recording::ProcessInfo& info = process.info;
  return {.program = info.program,
          .host = info.host,
          .pid = info.pid,
          .rank = info.rank,
          .wall_ns = info.end_ns - std::min(info.start_ns, info.end_ns),
          .setup_ns = process.setup_ns,
          .counting_ns = process.counting_ns,
          .counting_windows = process.counting_windows};
}

Device ToDevice(const recording::Device& device, double clock_hz) {
  return {.name = device.name,
          .sm_version = device.sm_version,
          .sm_count = device.sm_count,
          .clock_hz = clock_hz,
          // Device memory makes two transfers in each cycle.
          .memory_bytes_per_second = 2e3 * device.memory_clock_khz * device.memory_bus_bits / 8,
          .l2_bytes = device.l2_bytes,
          .max_threads_per_sm = device.max_threads_per_sm,
          .max_blocks_per_sm = device.max_blocks_per_sm,
          .registers_per_sm = device.registers_per_sm,
          .shared_bytes_per_sm = device.shared_bytes_per_sm,
          .reserved_shared_bytes_per_block = device.reserved_shared_bytes_per_block,
          .fp32_to_fp64_ratio = device.fp32_to_fp64_ratio};
}

// Lists each model of GPU once, with the mean of all its clock readings.
DeviceIndex ListDevices(const std::vector<const recording::Process*>& processes,
                        model::Analysis& analysis) {
  DeviceIndex index;
  std::map<std::pair<std::string, uint32_t>, uint32_t> index_by_model;
  std::vector<recording::Gpu> models;
  for (const recording::Process* process : processes) {
    for (const auto& [ordinal, gpu] : process->gpus) {
      const auto [entry, is_new] =
          index_by_model.try_emplace({gpu.device.name, gpu.device.sm_count}, models.size());
      if (is_new) models.push_back({.device = gpu.device});
      models[entry->second].clock_readings += gpu.clock_readings;
      models[entry->second].clock_total_khz += gpu.clock_total_khz;
      index[&gpu] = entry->second;
    }
  }
  for (const recording::Gpu& gpu : models) {
    analysis.devices.push_back(ToDevice(gpu.device, ClockHz(gpu)));
  }
  return index;
}

model::StallNames StallNamesIn(const recording::Recording& recording) {
  std::set<std::string> names;
  for (const auto& [key, by_reason] : recording.samples) {
    for (const auto& [reason, by_pc] : by_reason) names.insert(reason);
  }
  return model::StallNames(names);
}

// Whether some process collected in a mode that has counts.
bool CollectsCounts(const recording::Recording& recording) {
  return std::ranges::any_of(recording.processes, [](const auto& entry) {
    const recording::Collect mode = entry.second.info.collect;
    return mode != recording::Collect::kSamples && mode != recording::Collect::kCounters;
  });
}

// Loads the source files, and finishes the texts that need them.
void AddSources(const SourceFiles& files, const recording::Recording& recording,
                const AnalysisOptions& options, model::Analysis& analysis) {
  files.Load(recording, options, analysis);
  for (model::Kernel& kernel : analysis.kernels) DescribePatterns(analysis.files, kernel);
}

// Sorts the kernels by time, gives them distinct short names, and sums their times.
void RankKernels(model::Analysis& analysis) {
  std::stable_sort(
      analysis.kernels.begin(), analysis.kernels.end(),
      [](const model::Kernel& a, const model::Kernel& b) { return a.time_ns > b.time_ns; });
  std::vector<std::string> mangled;
  mangled.reserve(analysis.kernels.size());
  std::vector<std::string_view> settings;
  for (const model::Kernel& kernel : analysis.kernels) {
    mangled.push_back(kernel.mangled_name);
    settings.emplace_back(kernel.settings);
  }
  std::vector<std::string> short_names = symbolize::DistinctShortNames(mangled, settings);
  for (size_t i = 0; i < analysis.kernels.size(); ++i) {
    model::Kernel& kernel = analysis.kernels[i];
    kernel.short_name = std::move(short_names[i]);
    analysis.time_ns += kernel.time_ns.value_or(0);
    for (size_t process = 0; process < analysis.processes.size(); ++process) {
      analysis.processes[process].kernel_ns += kernel.time_ns_by_process[process];
    }
  }
}

}  // namespace

std::vector<const recording::Process*> TimedProcesses(const recording::Recording& recording) {
  std::vector<const recording::Process*> processes;
  for (const auto& [id, process] : recording.processes) {
    if (!recording::IsFurtherRun(process.info.collect)) processes.push_back(&process);
  }
  std::stable_sort(processes.begin(), processes.end(), [](const auto* a, const auto* b) {
    return std::tie(a->info.rank, a->info.host, a->info.pid) <
           std::tie(b->info.rank, b->info.host, b->info.pid);
  });
  return processes;
}

absl::StatusOr<model::Analysis> Attribute(const recording::Recording& recording,
                                          const AnalysisOptions& options) {
  const RE2 filter(options.kernel, RE2::Quiet);
  if (!filter.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "The kernel pattern `", options.kernel, "` is not a regular expression: ", filter.error()));
  }
  model::Analysis analysis{.stall_names = StallNamesIn(recording)};
  const std::vector<const recording::Process*> processes = TimedProcesses(recording);
  for (const recording::Process* process : processes) {
    analysis.processes.push_back(ToProcess(*process));
    analysis.partial |= !process->info.complete;
  }
  analysis.partial |= std::ranges::any_of(recording.problems, [](const recording::Problem& each) {
    return each.code == recording::kRunUnfinished;
  });
  const DeviceIndex devices = ListDevices(processes, analysis);
  const bool collects_counts = CollectsCounts(recording);
  const SamplingOutcome sampling(recording);

  analysis.warnings = CollectionWarnings(recording);
  Symbols symbols(recording, analysis.function_names);
  SourceFiles files;
  const BreakdownInputs inputs{options.inline_view, analysis.stall_names, symbols, files};
  HostStacks host_stacks(recording, analysis.host_frames);
  for (const auto& [key, facts] : GatherKernels(recording, processes, sampling, symbols)) {
    model::Kernel kernel{.name = symbolize::Demangle(key.name), .mangled_name = key.name};
    kernel.settings = symbols.Note(key.cubin, recording::note::kSettings);
    kernel.time_ns_by_process.resize(processes.size());
    TimeKernel(facts, devices, kernel);
    if (!RE2::PartialMatch(kernel.name, filter)) {
      analysis.filtered_out_ns += kernel.time_ns.value_or(0);
      continue;
    }
    BreakDown(key, facts, inputs, kernel);
    symbols.ForgetCode(key);
    kernel.callers = ShareAmongCallers(key, facts, kernel.time_ns.value_or(0), host_stacks,
                                       analysis.host_frames);
    kernel.why_uncounted = FindWhyUncounted(kernel, facts, collects_counts);
    kernel.why_no_lines = FindWhyNoLines(kernel, facts, sampling, symbols);
    kernel.better_period = FindBetterPeriod(kernel, facts, sampling);
    WarnOfUnnamedCallees(kernel, facts, analysis.warnings);
    analysis.kernels.push_back(std::move(kernel));
  }
  // Kernel::device is always an index, even in a recording that has samples and no GPU.
  if (analysis.devices.empty() && !analysis.kernels.empty()) analysis.devices.emplace_back();
  RankKernels(analysis);
  analysis.lost_samples = sampling.lost_samples();
  analysis.unattributed_samples = sampling.foreign_samples();
  analysis.unattributed_share = sampling.foreign_share();
  analysis.blame = symbols.decoded_any();
  AddAnalysisWarnings(options.kernel, symbols, analysis);
  NoteStrippedCallers(host_stacks.stripped(), analysis.warnings);
  AddSources(files, recording, options, analysis);
  return analysis;
}

model::Analysis AttributeCounts(const recording::Recording& recording,
                                const AnalysisOptions& options) {
  model::Analysis analysis{.devices = {Device{}}};
  Symbols symbols(recording, analysis.function_names);
  SourceFiles files;
  const BreakdownInputs inputs{options.inline_view, analysis.stall_names, symbols, files};
  for (const auto& [key, launch] : recording.counts) {
    const std::string& name = key.kernel.name;
    model::Kernel kernel{
        .name = symbolize::Demangle(name), .mangled_name = name, .shape = ToLaunchShape(key.shape)};
    BreakDown(key.kernel, {.counted = &launch, .emulated = &launch}, inputs, kernel);
    const auto has_location = [](const model::Line& line) { return line.location.has_value(); };
    if (std::ranges::none_of(kernel.lines, has_location)) {
      kernel.why_no_lines = model::WhyNoLines::kNoLineTable;
    }
    if (const symbolize::Cubin* cubin = symbols.Open(key.kernel.cubin)) {
      analysis.devices[0].sm_version = cubin->sm_version();
    }
    analysis.kernels.push_back(std::move(kernel));
  }
  RankKernels(analysis);
  AddSources(files, recording, options, analysis);
  return analysis;
}

}  // namespace warpline::attribution
