#include "attribution/attribute.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "attribution/apportion.h"
#include "attribution/breakdown.h"
#include "attribution/cost.h"
#include "attribution/dependence.h"
#include "attribution/kernel_facts.h"
#include "attribution/kernel_time.h"
#include "attribution/patterns.h"
#include "attribution/source_files.h"
#include "attribution/symbols.h"
#include "attribution/warnings.h"
#include "re2/re2.h"
#include "symbolize/names.h"

namespace warpline::attribution {
namespace {

// A full grid is unbalanced if it keeps less than this share of the SMs busy. A short kernel
// always does, while its blocks start and drain.
constexpr double kBalancedUtilization = 0.6;
constexpr double kShortestUnbalancedNs = 30'000;

LaunchShape ToLaunchShape(const recording::Shape& shape) {
  return {shape.grid, shape.block, shape.dynamic_shared_bytes};
}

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
          // Two transfers a cycle.
          .memory_bytes_per_second = 2e3 * device.memory_clock_khz * device.memory_bus_bits / 8,
          .l2_bytes = device.l2_bytes,
          .max_threads_per_sm = device.max_threads_per_sm,
          .max_blocks_per_sm = device.max_blocks_per_sm,
          .registers_per_sm = device.registers_per_sm,
          .shared_bytes_per_sm = device.shared_bytes_per_sm,
          .reserved_shared_bytes_per_block = device.reserved_shared_bytes_per_block,
          .fp32_to_fp64_ratio = device.fp32_to_fp64_ratio};
}

using DeviceIndex = std::map<const recording::Gpu*, uint32_t>;

// Lists each model of GPU once, with the mean of all its clock readings.
DeviceIndex ListDevices(const std::vector<const recording::Process*>& processes, Results& results) {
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
  for (const recording::Gpu& model : models) {
    results.devices.push_back(ToDevice(model.device, ClockHz(model)));
  }
  return index;
}

std::optional<uint64_t> LaunchesOf(const KernelFacts& facts) {
  uint64_t launches = 0;
  for (const auto& [place, run] : facts.runs) {
    for (const ShapeLaunches& shape : run.shapes) {
      if (shape.share < 1) return std::nullopt;
      launches += std::max(shape.launches.count, shape.launches.traced.count);
    }
  }
  return launches > 0 ? std::optional(launches) : std::nullopt;
}

template <typename Map>
auto Largest(const Map& map) {
  return std::max_element(map.begin(), map.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; });
}

// Says what it means if a kernel has fewer samples than its time allows. `trace_cycles` is what it
// may have spent in the code that the trace adds to each block.
void JudgeUtilization(const RunTime& sum, double busy_cycles, double trace_cycles, Kernel& kernel) {
  if (busy_cycles == 0 || !std::isfinite(sum.gpu_cycles)) return;
  const double missing_cycles = kBalancedUtilization * sum.grid_cycles - busy_cycles;
  const double each_ns = sum.total_ns() / static_cast<double>(kernel.launches.value_or(1));
  const bool low = kernel.time_source != TimeSource::kEstimate && missing_cycles > 0 &&
                   each_ns >= kShortestUnbalancedNs;
  if (low && missing_cycles <= trace_cycles) return;
  kernel.sm_utilization = std::min(busy_cycles, sum.grid_cycles) / sum.gpu_cycles;
  kernel.shared_gpu |= low && sum.sharing == Sharing::kPossible;
  kernel.unbalanced = low && !kernel.shared_gpu && sum.grid_cycles > 0.9 * sum.gpu_cycles;
}

// Sums a kernel's runs into its time and all that goes with it.
void TimeKernel(const KernelFacts& facts, const DeviceIndex& devices, Kernel& kernel) {
  RunTime sum;
  std::map<uint32_t, double> ns_by_device;
  double busy_cycles = 0;
  double trace_cycles = 0;
  for (const auto& [place, run] : facts.runs) {
    const RunTime time = TimeOf(run);
    const uint64_t ns = Round(time.total_ns());
    kernel.time_ns_by_process[place.first] += ns;
    kernel.cost.time_ns += ns;
    ns_by_device[devices.at(run.gpu)] += time.total_ns();
    sum.traced_ns += time.traced_ns;
    sum.events_ns += time.events_ns;
    sum.estimated_ns += time.estimated_ns;
    kernel.shared_gpu |= time.sharing == Sharing::kTakenOut;
    if (time.sharing == Sharing::kPossible) sum.sharing = time.sharing;
    trace_cycles += run.trace_cycles;
    if (time.variance) sum.variance = sum.variance.value_or(0) + *time.variance;
    for (const auto& [shape, shape_ns] : time.ns_by_shape) {
      if (Blocks(shape) > 0) sum.ns_by_shape[shape] += shape_ns;
    }
    if (run.samples_complete && time.gpu_cycles > 0) {
      busy_cycles += run.sm_cycles;
      sum.gpu_cycles += time.gpu_cycles;
      sum.grid_cycles += time.grid_cycles;
    }
  }
  kernel.launches = LaunchesOf(facts);
  if (!ns_by_device.empty()) kernel.device = Largest(ns_by_device)->first;
  if (!sum.ns_by_shape.empty()) kernel.shape = ToLaunchShape(Largest(sum.ns_by_shape)->first);
  if (sum.mostly_measured()) {
    kernel.time_source = sum.traced_ns >= sum.events_ns ? TimeSource::kTrace : TimeSource::kEvents;
  }
  if (sum.variance) {
    const double error = std::sqrt(*sum.variance) / sum.total_ns();
    if (std::isfinite(error)) kernel.time_error = error;
  }
  JudgeUtilization(sum, busy_cycles, trace_cycles, kernel);
}

// Whether some process collected in a mode that has counts.
bool CollectsCounts(const recording::Recording& recording) {
  return std::ranges::any_of(recording.processes, [](const auto& entry) {
    return entry.second.info.collect != recording::Collect::kSamples;
  });
}

// Fills in all of a kernel that follows from its code, its samples and its counts.
void DescribeCode(const recording::FunctionKey& key, const KernelFacts& facts, InlineView view,
                  Symbols& symbols, SourceFiles& files, Kernel& kernel) {
  BreakDown(key, facts, view, symbols, files, kernel);
  const Symbol symbol = symbols.Find(key);
  if (symbol.function != nullptr) kernel.resources = symbol.function->resources;
  if (facts.counted == nullptr || !ZeroCounts(facts.counted->metrics)) return;
  const recording::CountedLaunch& counted = *facts.counted;
  kernel.counted_shape = ToLaunchShape(counted.shape);
  kernel.counts_source = counted.source == recording::CountSource::kEmulated
                             ? CountsSource::kEmulated
                             : CountsSource::kHardware;
  kernel.counted_launches = counted.launches;
  kernel.counts_used_device_data = counted.used_device_data;
}

// Loads the source files, and finishes the texts that need them.
void AddSources(const SourceFiles& files, const recording::Recording& recording,
                const AnalysisOptions& options, Results& results) {
  files.Load(recording, options, results);
  for (Kernel& kernel : results.kernels) {
    NamePlacesOfDependences(results.files, kernel);
    DescribePatterns(results.files, kernel);
  }
}

void RankKernels(Results& results) {
  std::stable_sort(
      results.kernels.begin(), results.kernels.end(),
      [](const Kernel& a, const Kernel& b) { return a.cost.time_ns > b.cost.time_ns; });
  std::vector<std::string> mangled;
  mangled.reserve(results.kernels.size());
  for (const Kernel& kernel : results.kernels) mangled.push_back(kernel.mangled_name);
  std::vector<std::string> short_names = symbolize::DistinctShortNames(mangled);
  for (size_t i = 0; i < results.kernels.size(); ++i) {
    Kernel& kernel = results.kernels[i];
    kernel.short_name = std::move(short_names[i]);
    results.time_ns += kernel.cost.time_ns;
    results.samples += kernel.cost.samples;
    results.launches += kernel.launches.value_or(0);
    for (size_t process = 0; process < results.processes.size(); ++process) {
      results.processes[process].kernel_ns += kernel.time_ns_by_process[process];
    }
  }
}

// Whether some launches could not be sampled at all, which loses an unknown number of samples.
bool SamplingWasKeptOff(const recording::Recording& recording) {
  for (const recording::Problem& problem : recording.problems) {
    if (problem.code == "sampling_delayed" || problem.code == recording::kCuptiDetached)
      return true;
  }
  if (recording.problems.empty()) return false;
  for (const auto& [id, process] : recording.processes) {
    for (const auto& [ordinal, gpu] : process.gpus) {
      if (!gpu.launches.empty() && gpu.busy.empty()) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<const recording::Process*> TimedProcesses(const recording::Recording& recording) {
  std::vector<const recording::Process*> processes;
  for (const auto& [id, process] : recording.processes) {
    if (process.info.collect != recording::Collect::kCounts) processes.push_back(&process);
  }
  std::stable_sort(processes.begin(), processes.end(), [](const auto* a, const auto* b) {
    return std::tie(a->info.rank, a->info.host, a->info.pid) <
           std::tie(b->info.rank, b->info.host, b->info.pid);
  });
  return processes;
}

absl::StatusOr<Results> Attribute(const recording::Recording& recording,
                                  const AnalysisOptions& options) {
  const RE2 filter(options.kernel, RE2::Quiet);
  if (!filter.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "The kernel pattern `", options.kernel, "` is not a regular expression: ", filter.error()));
  }
  Results results;
  const std::vector<const recording::Process*> processes = TimedProcesses(recording);
  for (const recording::Process* process : processes) {
    results.processes.push_back(ToProcess(*process));
    results.partial |= !process->info.complete;
  }
  results.partial |= std::ranges::any_of(recording.problems, [](const recording::Problem& each) {
    return each.code == recording::kRunUnfinished;
  });
  const DeviceIndex devices = ListDevices(processes, results);
  const bool collects_counts = CollectsCounts(recording);

  results.warnings = CollectionWarnings(recording);
  Symbols symbols(recording);
  SourceFiles files;
  for (const auto& [key, facts] : GatherKernels(recording, processes, symbols)) {
    Kernel kernel{.name = symbolize::Demangle(key.name), .mangled_name = key.name};
    kernel.time_ns_by_process.resize(processes.size());
    TimeKernel(facts, devices, kernel);
    if (!RE2::PartialMatch(kernel.name, filter)) {
      results.filtered_out_ns += kernel.cost.time_ns;
      continue;
    }
    DescribeCode(key, facts, options.inline_view, symbols, files, kernel);
    kernel.why_uncounted = WhyUncounted(kernel, facts, collects_counts);
    kernel.why_no_lines = WhyNoLines(kernel, facts, symbols);
    WarnOfUnnamedCallees(kernel, facts, results.warnings);
    results.kernels.push_back(std::move(kernel));
  }
  // Kernel::device is always an index, even in a recording that has samples and no GPU.
  if (results.devices.empty() && !results.kernels.empty()) results.devices.emplace_back();
  RankKernels(results);
  if (!results.partial && !SamplingWasKeptOff(recording)) {
    results.lost_samples = LostSamples(recording);
  }
  results.blame = symbols.decoded_any();
  AddAnalysisWarnings(options.kernel, symbols, results);
  AddSources(files, recording, options, results);
  return results;
}

Results AttributeCounts(const recording::Recording& recording, const AnalysisOptions& options) {
  Results results{.devices = {Device{}}};
  Symbols symbols(recording);
  SourceFiles files;
  for (const auto& [key, launch] : recording.counts) {
    const std::string& name = key.kernel.name;
    Kernel kernel{
        .name = symbolize::Demangle(name), .mangled_name = name, .shape = ToLaunchShape(key.shape)};
    DescribeCode(key.kernel, {.counted = &launch, .emulated = &launch}, options.inline_view,
                 symbols, files, kernel);
    kernel.why_no_lines = WhyNoLinesWithCounts(kernel);
    if (const symbolize::Cubin* cubin = symbols.Open(key.kernel.cubin)) {
      results.devices[0].sm_version = cubin->sm_version();
    }
    results.kernels.push_back(std::move(kernel));
  }
  RankKernels(results);
  AddSources(files, recording, options, results);
  return results;
}

}  // namespace warpline::attribution
