#include "advice/traffic.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "attribution/model/apportion.h"

namespace warpline::advice {
namespace {

// The model gives a figure if its bounds are this close.
constexpr double kWidestBounds = 1.3;

void AddMeasured(const recording::KernelCounters& counters, double seconds, Traffic& traffic) {
  const auto rate = [&](std::optional<uint64_t> count, double unit) -> std::optional<double> {
    if (!count) return std::nullopt;
    return static_cast<double>(*count) * unit / seconds;
  };
  traffic.source = TrafficSource::kHardware;
  const std::optional<double> read = rate(counters.dram_read_bytes, 1);
  const std::optional<double> written = rate(counters.dram_written_bytes, 1);
  if (read && written) traffic.dram_bytes_per_second = *read + *written;
  traffic.l2_bytes_per_second = rate(counters.l2_sectors, kSectorBytes);
  traffic.l1_bytes_per_second = rate(counters.l1_sectors, kSectorBytes);
  traffic.tensor_utilization = rate(counters.tensor_busy_ns, 1e-9);
}

// Whether the sectors that leave the SMs are, by and large, those that the L2 cache is asked for.
bool KnowsL2Sectors(const Workload& workload, double sectors) {
  constexpr double kMostDoubt = 0.2;
  // From sm_90, requests of neighbouring SMs for the same data may become one.
  const double merged = workload.device->sm_version >= 90 ? 0.5 : 0;
  double doubt = 0;
  for (const Step& step : workload.steps) {
    const double own = GlobalSectors(step.load);
    if (step.operation() == Operation::kGlobalAtomic) {
      doubt += own;  // Those of one sector go one by one if their addresses are the same.
    } else if (!step.reach) {
      continue;
    } else if (2 * ExcessSectors(step.load) >= own) {
      doubt += own * (1 - step.reach->fresh);  // Scattered sectors fill the L1 cache early.
    } else if (step.operation() == Operation::kGlobalLoad) {
      doubt += merged * own * std::max(0.0, step.reach->l2 - step.reach->distinct);
    }
  }
  return doubt <= kMostDoubt * sectors;
}

void AddModelled(const SpeedModel& speed_model, double seconds, Traffic& traffic) {
  const Workload& workload = speed_model.workload();
  const Load& load = workload.load;
  const auto rate = [&](double sectors) { return sectors * kSectorBytes / seconds; };
  if (workload.tensor_counted) {
    traffic.tensor_utilization =
        speed_model.utilization()[Resource::kTensor] * workload.sms / workload.device->sm_count;
  }
  if (workload.counted)
    traffic.l1_bytes_per_second = rate(GlobalSectors(load) + load[Use::kLocalSectors]);
  // How far local memory gets is not modelled.
  if (workload.counted && workload.studied &&
      load[Use::kLocalSectors] <= 0.1 * GlobalSectors(load)) {
    double written = 0;
    for (const Step& step : workload.steps) {
      written += step.operation() == Operation::kGlobalLoad ? 0 : GlobalSectors(step.load);
    }
    const double l2_sectors = load[Use::kL2ReadSectors] + written;
    if (KnowsL2Sectors(workload, l2_sectors)) traffic.l2_bytes_per_second = rate(l2_sectors);
    const double likely = rate(std::sqrt(workload.least_dram_sectors * workload.most_dram_sectors));
    // A figure above the peak shows that the caches held more than the model thinks.
    if (workload.most_dram_sectors <= kWidestBounds * workload.least_dram_sectors &&
        likely <= workload.device->memory_bytes_per_second) {
      traffic.dram_bytes_per_second = likely;
    }
  }
  if (traffic.tensor_utilization || traffic.l1_bytes_per_second)
    traffic.source = TrafficSource::kModel;
}

// The floating-point operations of the average launch, by the pipe that does them.
Demands FlopsOf(const Workload& workload) {
  constexpr double kFlopBitsOfTensorWork = 16 * 8 * 4 * 2 * 16;
  Demands flops;
  for (const Step& step : workload.steps) {
    const model::Instruction& instruction = *step.instruction;
    const std::string_view opcode = instruction.opcode;
    if (instruction.tensor_bits > 0) {
      flops[Resource::kTensor] += step.executed() * instruction.tensor_work *
                                  kFlopBitsOfTensorWork / instruction.tensor_bits;
      continue;
    }
    if (opcode.empty() || std::string_view("FDH").find(opcode[0]) == std::string_view::npos ||
        instruction.operation == Operation::kIntegerMultiply)
      continue;
    const std::string_view stem = opcode.substr(1, 3);
    const double each =
        (stem == "FMA"                    ? 2
         : stem == "ADD" || stem == "MUL" ? 1
                                          : 0) *
        (opcode.substr(std::min<size_t>(4, opcode.size())).starts_with('2') ? 2 : 1);
    flops[opcode[0] == 'D' ? Resource::kFloat64 : Resource::kFloat32] += each * step.threads;
  }
  return flops;
}

// Of a pipe that did nothing but the kernel's kind of multiply-add.
double PeakFlops(const SpeedModel& speed_model, const Demands& flops, Resource pipe) {
  const Workload& workload = speed_model.workload();
  const double all_cycles = workload.clock_hz * workload.device->sm_count;
  if (pipe == Resource::kTensor)
    return Share(flops[pipe], workload.load[Use::kTensor] / kSchedulers) * all_cycles;
  const FloatRates& rates = speed_model.float_rates();
  const double cycles = pipe == Resource::kFloat64
                            ? rates.Float64Cycles(LoadOf(Operation::kFloat64, 1))
                            : rates.Cycles(LoadOf(Operation::kFloat32, 1));
  return Share((pipe == Resource::kFloat32 && rates.mostly_halves() ? 4 : 2) * kWarpSize, cycles) *
         all_cycles;
}

void AddPipes(const SpeedModel& speed_model, double seconds, Traffic& traffic) {
  const Workload& workload = speed_model.workload();
  for (const auto& [name, pipe] : {std::pair("issue", Resource::kIssue),
                                   {"fp32", Resource::kFloat32},
                                   {"integer", Resource::kInteger},
                                   {"fp64", Resource::kFloat64},
                                   {"special", Resource::kSpecial}}) {
    const double share = speed_model.utilization()[pipe] * workload.sms / workload.device->sm_count;
    traffic.pipes.push_back({name, std::min(1.0, share)});
  }
  std::ranges::stable_sort(traffic.pipes, std::greater(), &PipeUse::utilization);

  const bool all_counted = std::ranges::all_of(workload.steps, [](const Step& step) {
    const Operation operation = step.operation();
    return step.lanes || step.executed() == 0 ||
           (operation != Operation::kFloat32 && operation != Operation::kFloat64);
  });
  if (!all_counted || !workload.tensor_counted) return;
  const Demands flops = FlopsOf(workload);
  traffic.flops_per_second = flops.Total() / seconds;
  if (flops.Total() == 0 || !(workload.device->memory_bytes_per_second > 0)) return;
  traffic.ridge_flops_per_byte =
      PeakFlops(speed_model, flops, flops.Largest()) / workload.device->memory_bytes_per_second;
  if (traffic.dram_bytes_per_second > 0)
    traffic.flops_per_byte = *traffic.flops_per_second / traffic.dram_bytes_per_second.value_or(1);
}

// The share of `asked` that is not `passed_on`.
std::optional<double> Spared(std::optional<double> asked, std::optional<double> passed_on) {
  if (!asked || !passed_on || !(*asked > 0)) return std::nullopt;
  return std::max(0.0, 1 - *passed_on / *asked);
}

}  // namespace

Traffic TrafficOf(const model::Kernel& kernel, const Device& device,
                  const SpeedModel* speed_model) {
  Traffic traffic;
  const bool measured = kernel.counters && MeasuredSeconds(kernel) > 0;
  if (measured) AddMeasured(*kernel.counters, MeasuredSeconds(kernel), traffic);
  if (speed_model != nullptr && speed_model->workload().typical_counts) {
    const Workload& workload = speed_model->workload();
    const double seconds = workload.cycles / workload.clock_hz;
    if (!measured) AddModelled(*speed_model, seconds, traffic);
    if (workload.counted && workload.studied)
      traffic.footprint_bytes = model::Round(workload.distinct_sectors * kSectorBytes);
    AddPipes(*speed_model, seconds, traffic);
  }
  if (traffic.tensor_utilization)
    traffic.tensor_utilization = std::min(1.0, *traffic.tensor_utilization);
  if (traffic.dram_bytes_per_second && device.memory_bytes_per_second > 0) {
    traffic.dram_utilization =
        std::min(1.0, *traffic.dram_bytes_per_second / device.memory_bytes_per_second);
  }
  traffic.l1_reuse = Spared(traffic.l1_bytes_per_second, traffic.l2_bytes_per_second);
  traffic.l2_reuse = Spared(traffic.l2_bytes_per_second, traffic.dram_bytes_per_second);
  return traffic;
}

}  // namespace warpline::advice
