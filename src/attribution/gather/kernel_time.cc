#include "attribution/gather/kernel_time.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "attribution/gather/run_time.h"
#include "attribution/model/apportion.h"

namespace warpline::attribution {
namespace {

// A grid that could fill the GPU is unbalanced if it keeps less than this share of the SMs busy.
constexpr double kBalancedUtilization = 0.6;
// Shorter launches are never called unbalanced, since SMs always idle while blocks start and drain.
constexpr double kShortestUnbalancedNs = 30'000;

// The sum over all runs of a kernel.
struct SummedRuns {
  // Its SM cycles cover only the runs whose samples are complete, as do `busy_cycles`.
  RunTime time;
  double busy_cycles = 0;   // The SM cycles that the samples stand for.
  double trace_cycles = 0;  // Those that may have gone to the code that the trace adds to a block.
  bool delay_taken_out = false;
  bool delay_possible = false;

  void Add(const Run& run, const RunTime& part) {
    time.traced_ns += part.traced_ns;
    time.events_ns += part.events_ns;
    time.estimated_ns += part.estimated_ns;
    if (part.variance) time.variance = time.variance.value_or(0) + *part.variance;
    for (const auto& [shape, ns] : part.ns_by_shape) {
      if (Blocks(shape) > 0) time.ns_by_shape[shape] += ns;
    }
    trace_cycles += run.trace_cycles;
    delay_taken_out |= part.sharing == Sharing::kTakenOut;
    delay_possible |= part.sharing == Sharing::kPossible;
    if (run.samples_complete && part.gpu_cycles > 0) {
      busy_cycles += run.sm_cycles;
      time.gpu_cycles += part.gpu_cycles;
      time.grid_cycles += part.grid_cycles;
    }
  }
};

// Empty if no launch was seen, or if some may have been those of another kernel of the same name.
std::optional<uint64_t> CountLaunches(const KernelFacts& facts) {
  uint64_t launches = 0;
  for (const auto& [place, run] : facts.runs) {
    for (const ShapeLaunches& shape : run.shapes) {
      if (shape.share < 1) return std::nullopt;
      launches += shape.launches.Total();
    }
  }
  return launches > 0 ? std::optional(launches) : std::nullopt;
}

double ShareInGraphs(const KernelFacts& facts) {
  double all = 0;
  double in_graphs = 0;
  for (const auto& [place, run] : facts.runs) {
    for (const ShapeLaunches& shape : run.shapes) {
      all += static_cast<double>(shape.launches.Total());
      in_graphs += static_cast<double>(shape.launches.in_graphs);
    }
  }
  // Launches that nobody saw were made by a graph, or by the GPU.
  return all > 0 ? in_graphs / all : 1;
}

// `map` must not be empty.
template <typename Map>
auto KeyOfLargestValue(const Map& map) {
  return std::ranges::max_element(map, {}, &Map::value_type::second)->first;
}

std::vector<ShapeTime> ListShapes(const KernelFacts& facts, const RunTime& time) {
  std::map<recording::Shape, double> launches;
  for (const auto& [place, run] : facts.runs) {
    for (const ShapeLaunches& each : run.shapes) {
      launches[each.shape] += each.share * static_cast<double>(each.launches.Total());
    }
  }
  std::vector<ShapeTime> shapes;
  shapes.reserve(time.ns_by_shape.size());
  for (const auto& [shape, ns] : time.ns_by_shape) {
    shapes.push_back({ToLaunchShape(shape), model::Round(launches[shape]), model::Round(ns)});
  }
  std::ranges::stable_sort(shapes, std::greater(), &ShapeTime::time_ns);
  return shapes;
}

// Empty unless green contexts kept all of its launches to some of the SMs.
std::optional<uint32_t> LimitOfSms(const KernelFacts& facts) {
  std::optional<uint32_t> limit;
  for (const auto& [place, run] : facts.runs) {
    for (const ShapeLaunches& shape : run.shapes) {
      const uint32_t sms = AvailableSms(shape.launches, *run.gpu);
      if (sms >= run.gpu->device.sm_count) return std::nullopt;
      limit = std::max(limit.value_or(0), sms);
    }
  }
  return limit;
}

// A kernel may have fewer samples than its time allows. This decides whether it is unbalanced or
// was delayed by other streams, and leaves its utilization unknown if the trace's code explains the
// gap.
void JudgeUtilization(const SummedRuns& runs, model::Kernel& kernel) {
  const RunTime& time = runs.time;
  kernel.shared_gpu = runs.delay_taken_out;
  if (runs.busy_cycles == 0 || !std::isfinite(time.gpu_cycles)) return;
  const double missing_cycles = kBalancedUtilization * time.grid_cycles - runs.busy_cycles;
  const double each_ns = time.total_ns() / static_cast<double>(kernel.launches.value_or(1));
  const bool low = kernel.time_source != TimeSource::kEstimate && missing_cycles > 0 &&
                   each_ns >= kShortestUnbalancedNs;
  if (low && missing_cycles <= runs.trace_cycles) return;
  kernel.sm_utilization = std::min(runs.busy_cycles, time.grid_cycles) / time.gpu_cycles;
  kernel.shared_gpu |= low && runs.delay_possible;
  kernel.unbalanced = low && !kernel.shared_gpu && time.grid_cycles > 0.9 * time.gpu_cycles;
}

}  // namespace

void TimeKernel(const KernelFacts& facts, const DeviceIndex& devices, model::Kernel& kernel) {
  SummedRuns runs;
  std::map<uint32_t, double> ns_by_device;
  for (const auto& [place, run] : facts.runs) {
    const RunTime part = TimeOf(run);
    runs.Add(run, part);
    ns_by_device[devices.at(run.gpu)] += part.total_ns();
    // A run that was neither sampled nor timed comes to nothing, and leaves the time unknown.
    if (const uint64_t ns = model::Round(part.total_ns()); ns > 0) {
      kernel.time_ns_by_process[place.first] += ns;
      kernel.time_ns = kernel.time_ns.value_or(0) + ns;
    }
  }
  const RunTime& time = runs.time;
  kernel.launches = CountLaunches(facts);
  if (!ns_by_device.empty()) kernel.device = KeyOfLargestValue(ns_by_device);
  if (!time.ns_by_shape.empty()) kernel.shape = ToLaunchShape(KeyOfLargestValue(time.ns_by_shape));
  kernel.shapes = ListShapes(facts, time);
  kernel.available_sms = LimitOfSms(facts);
  kernel.grid_wait_share = facts.grid_wait_share;
  kernel.share_in_graphs = ShareInGraphs(facts);
  if (time.mostly_measured()) {
    kernel.time_source =
        time.traced_ns >= time.events_ns ? TimeSource::kTrace : TimeSource::kEvents;
  }
  if (time.variance) {
    const double error = std::sqrt(*time.variance) / time.total_ns();
    if (std::isfinite(error)) kernel.time_error = error;
  }
  JudgeUtilization(runs, kernel);
}

}  // namespace warpline::attribution
