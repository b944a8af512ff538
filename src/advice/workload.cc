#include "advice/workload.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "advice/rates.h"

namespace warpline::advice {
namespace {

double SelectedSamples(const model::Cost& cost) {
  return static_cast<double>(cost.SamplesOf(model::kSelected));
}

// The packing conversions and those between 32-bit integers and floats that end in P run on the
// integer pipe; the others share the special function unit.
Operation PipeOperation(const model::Instruction& instruction) {
  return instruction.operation == Operation::kConversion && instruction.opcode.ends_with("P")
             ? Operation::kInteger
             : instruction.operation;
}

// The L1 cache serves 128 bytes in a pass. Scattered sectors go about two to a pass, or one by one
// if they lie whole lines apart, and so in the same banks.
double L1Passes(const Step& step, const model::Line& line) {
  constexpr int64_t kLineBytes = 128;
  const double excess = step.load[Use::kExcessReadSectors];
  double passes_per_sector = excess > step.executed() ? 0.5 : 0;
  for (const AccessPattern& pattern : line.patterns) {
    if (pattern.operation != step.operation() || !pattern.stride_bytes) continue;
    const double lines = std::abs(static_cast<double>(*pattern.stride_bytes)) / kLineBytes;
    passes_per_sector *= *pattern.stride_bytes % kLineBytes == 0 ? 2 : std::min(1.0, 2 * lines);
  }
  return std::max({step.load[Use::kRequests], Sectors(step.load) * kSectorBytes / kLineBytes,
                   (step.load[Use::kReadSectors] + excess) * passes_per_sector});
}

// Sets the step's load from its counts, multiplied by `scale`. An unknown count adds nothing.
void ReadCounts(const model::Counts& counts, const model::Line& line, double scale, Step& step) {
  const auto scaled = [&](model::Metric metric) {
    return scale * static_cast<double>(counts.OrZero(metric));
  };
  step.load = LoadOf(PipeOperation(*step.instruction), scaled(model::kInstructions));
  if (counts[model::kInstructions] == 0) return;
  step.lanes = scaled(model::kThreads) / step.executed();
  step.threads = scaled(model::kThreadsPredicatedOn);
  step.divergences = scaled(model::kDivergentBranches);

  const bool writes =
      step.operation() == Operation::kGlobalStore || step.operation() == Operation::kGlobalAtomic;
  const double excess = scale * counts.ExcessSectors();
  step.load[writes ? Use::kExcessWriteSectors : Use::kExcessReadSectors] = excess;
  step.load[writes ? Use::kWriteSectors : Use::kReadSectors] =
      scaled(model::kGlobalSectors) - excess;
  step.load[Use::kLocalSectors] = scaled(model::kLocalSectors);
  if (counts[model::kSharedWavefronts] && step.operation() != Operation::kShuffle) {
    step.load[Use::kSharedWavefronts] = scaled(model::kSharedWavefronts);
  }
  step.excess_wavefronts = scale * counts.ExcessWavefronts();
  step.load[Use::kL1Passes] = L1Passes(step, line);
  step.load[Use::kBulkSectors] = scaled(model::kBulkCopyBytes) / kSectorBytes;
}

// A load's latency, as a share of that of device memory.
double TripLength(const Step& step) {
  constexpr double kOfL1 = 0.06;
  if (!step.reach) return 1;
  return std::clamp(Share(step.load[Use::kL2ReadSectors], step.load[Use::kReadSectors]), kOfL1,
                    1.0);
}

// Loads that follow one another with no wait between them overlap: they make one trip.
void MarkTrips(std::vector<Step>& steps) {
  struct Path {
    Use trips;
    model::StallReason wait;
    Step* open = nullptr;  // The first load of the trip that is under way.
  };
  Path global{Use::kGlobalTrips, model::kLongScoreboard};
  Path local{Use::kLocalTrips, model::kLongScoreboard};
  Path on_chip{Use::kOnChipTrips, model::kShortScoreboard};
  for (Step& step : steps) {
    for (const model::Stall& stall : step.instruction->cost.stalls) {
      for (Path* path : {&global, &local, &on_chip}) {
        // A load that waits has only had its address register taken by the load before it.
        if (stall.key.reason == path->wait && !IsGlobal(step.operation())) path->open = nullptr;
      }
    }
    const Operation operation = step.operation();
    Path* path = nullptr;
    if (IsBulkCopy(*step.instruction)) continue;
    if (operation == Operation::kGlobalLoad || operation == Operation::kTexture) path = &global;
    if (operation == Operation::kLocalLoad) path = &local;
    if (operation == Operation::kSharedLoad || operation == Operation::kShuffle ||
        step.load[Use::kSpecial] > 0) {
      path = &on_chip;
    }
    if (path == nullptr || step.executed() == 0) continue;
    if (path->open == nullptr) path->open = &step;
    // A trip lasts as long as its slowest load.
    double& trips = path->open->load[path->trips];
    trips = std::max(trips, path->open->executed() * (path == &global ? TripLength(step) : 1));
  }
}

double BusySms(const Workload& workload) {
  const model::Kernel& kernel = *workload.kernel;
  const double all = workload.device->sm_count;
  if (workload.occupancy && !kernel.unbalanced) {
    double ns = 0;
    double sm_ns = 0;
    for (const ShapeTime& each : kernel.shapes) {
      ns += static_cast<double>(each.time_ns);
      sm_ns += static_cast<double>(each.time_ns) *
               std::min(all, static_cast<double>(recording::Volume(each.shape.grid)));
    }
    return sm_ns > 0 ? sm_ns / ns : workload.occupancy->busy_sms;
  }
  return std::clamp(kernel.sm_utilization.value_or(1) * all, 1.0, all);
}

// A scheduler that issues takes one of its warps, and a sample picks one of them: the share of
// samples that caught a warp issuing tells how many there are.
double ResidentWarps(const Workload& workload, double issued, double selected) {
  const double most = workload.occupancy ? workload.occupancy->warps
                                         : workload.device->max_threads_per_sm / kWarpSize;
  constexpr double kFewestSelected = 100;  // For an error of a tenth.
  if (selected < kFewestSelected) return most;
  return std::min(most, kSchedulers * std::max(1.0, issued / selected));
}

// The factor that turns the counts of the counted launch into those of the average one. `scale` is
// the factor that the samples suggest, and it is used only if it clearly differs from 1. Samples
// overstate the instructions issued by up to twice, so a launch of the usual shape is allowed that.
double CountScale(const model::Kernel& kernel, double scale, double issued_samples) {
  const double tolerance = 0.25 + 3 / std::sqrt(std::max(1.0, issued_samples));
  const bool usual = kernel.shape && kernel.counted &&
                     kernel.shape->grid == kernel.counted->shape.grid &&
                     kernel.shape->block == kernel.counted->shape.block;
  const bool agree = scale >= 1 - tolerance && scale <= (usual ? 2 : 1) + tolerance;
  return kernel.launches && agree ? 1 : scale;
}

// Whether next to all the accesses that `selects` picks have the count `traffic`. They are weighed
// by executions, and by the time that they cause, since few executions may draw no sample.
bool TrafficIsKnown(const Workload& workload, bool (*selects)(Operation), model::Metric traffic) {
  constexpr double kNegligible = 0.05;
  double executed = 0;
  double unknown_executed = 0;
  double unknown_ns = 0;
  for (const Step& step : workload.steps) {
    if (!selects(step.operation())) continue;
    executed += step.executed();
    const model::Cost& cost = step.instruction->cost;
    if (cost.counts[IsBulkCopy(*step.instruction) ? model::kBulkCopyBytes : traffic]) continue;
    unknown_executed += step.executed();
    unknown_ns += static_cast<double>(cost.time.value_or(model::Time{}).caused_ns);
  }
  return unknown_executed <= kNegligible * executed &&
         unknown_ns <= kNegligible * static_cast<double>(workload.kernel->time_ns.value_or(0));
}

// Tensor cores draw so much power that the clock falls within microseconds, long before it is read.
// A grid that fills the GPU shows that, as fewer samples than its time allows.
double ClockUnderLoad(const Workload& workload) {
  constexpr double kLowestShare = 0.75;
  const model::Kernel& kernel = *workload.kernel;
  if (!workload.has_products || !workload.occupancy || !kernel.sm_utilization ||
      kernel.time_source == TimeSource::kEstimate) {
    return workload.device->clock_hz;
  }
  const double filled =
      workload.occupancy->busy_sms / workload.device->sm_count / LastWaveCost(*workload.occupancy);
  return workload.device->clock_hz * std::clamp(*kernel.sm_utilization / filled, kLowestShare, 1.0);
}

// Gives each access its reach, and each product its cycles.
void AddTrafficAndProducts(Workload& workload) {
  constexpr double kNegligible = 0.05;
  const std::map<uint32_t, Reach> reaches = ModelCaches(*workload.kernel, *workload.device);
  double all_sectors = 0;
  double unstudied = 0;
  double products = 0;
  double uncounted_products = 0;
  for (uint32_t i = 0; i < workload.steps.size(); ++i) {
    Step& step = workload.steps[i];
    if (step.operation() == Operation::kTensor) {
      constexpr double kFewestCycles = 4;
      const std::optional<double> cycles = TensorCycles(*step.instruction, *workload.device);
      step.load[Use::kTensor] = step.executed() * cycles.value_or(kFewestCycles);
      products += step.executed();
      uncounted_products += cycles && step.lanes ? 0 : step.executed();
    }
    const double sectors = GlobalSectors(step.load);
    if (const auto found = reaches.find(i); found != reaches.end()) step.reach = found->second;
    const Reach reach =
        step.reach.value_or(Reach{.l2 = IsBulkCopy(*step.instruction) ? 1.0 : 0.0, .distinct = 0});
    if (step.operation() == Operation::kGlobalLoad)
      step.load[Use::kL2ReadSectors] = sectors * reach.l2;
    workload.least_dram_sectors += sectors * reach.least_dram;
    workload.most_dram_sectors += sectors * reach.most_dram;
    workload.distinct_sectors += sectors * reach.distinct;
    all_sectors += sectors;
    unstudied += step.reach ? 0 : sectors;
  }
  workload.studied = !reaches.empty() && unstudied <= kNegligible * all_sectors;
  workload.tensor_counted = uncounted_products <= kNegligible * products;
}

}  // namespace

std::optional<Workload> WorkloadOf(const model::Kernel& kernel, const Device& device) {
  if (EffectiveSamples(kernel) < kFewestSamples || !kernel.time_ns || device.sm_count == 0 ||
      device.max_threads_per_sm < kWarpSize || !(device.clock_hz > 0)) {
    return std::nullopt;
  }
  Workload workload{.kernel = &kernel, .device = &device, .shape = kernel.shape};
  for (const model::Stall& stall : kernel.cost.stalls) {
    workload.waits[ClassOf(stall.key.reason)] += static_cast<double>(stall.samples);
    workload.unhidden[ClassOf(stall.key.reason)] += static_cast<double>(stall.not_issued);
  }
  const double samples = workload.waits.Total();
  if (samples == 0) return std::nullopt;
  const double issued_samples = std::max(0.0, samples - workload.unhidden.Total());
  const double selected = SelectedSamples(kernel.cost);

  if (kernel.shape) workload.occupancy = OccupancyOf(*kernel.shape, kernel.resources, device);
  const auto launches = static_cast<double>(std::max<uint64_t>(1, kernel.launches.value_or(1)));
  for (const model::Instruction& instruction : kernel.instructions) {
    workload.has_products |= instruction.operation == Operation::kTensor;
    workload.asynchronous_tensor |= IsAsynchronousProduct(instruction);
  }
  workload.clock_hz = ClockUnderLoad(workload);
  workload.cycles = static_cast<double>(*kernel.time_ns) * 1e-9 * workload.clock_hz / launches;
  workload.sms = BusySms(workload);
  workload.warps = ResidentWarps(workload, issued_samples, selected);
  workload.issue_share = issued_samples / samples;

  const double issued =
      workload.issue_share * std::min(kSchedulers, workload.warps) * workload.sms * workload.cycles;
  double counted_executions = 0;
  double uncounted_selected = 0;
  for (const model::Instruction& instruction : kernel.instructions) {
    const model::Cost& cost = instruction.cost;
    if (const std::optional<uint64_t> executions = cost.counts[model::kInstructions]) {
      counted_executions += static_cast<double>(*executions);
    } else {
      uncounted_selected += SelectedSamples(cost);
    }
  }
  const bool has_counts = counted_executions > 0;
  const double counted_share = 1 - Share(uncounted_selected, selected);
  const double scale = has_counts ? CountScale(kernel, counted_share * issued / counted_executions,
                                               counted_share * issued_samples)
                                  : 0;
  workload.steps.reserve(kernel.instructions.size());
  for (const model::Instruction& instruction : kernel.instructions) {
    Step& step = workload.steps.emplace_back(Step{.instruction = &instruction});
    if (has_counts && instruction.cost.counts.any_known()) {
      ReadCounts(instruction.cost.counts, kernel.lines[instruction.line], scale, step);
    } else {
      step.load = LoadOf(PipeOperation(instruction),
                         issued * Share(SelectedSamples(instruction.cost), selected));
    }
    for (const model::Stall& stall : instruction.cost.stalls) {
      step.waits[ClassOf(stall.key.reason)] += static_cast<double>(stall.samples);
    }
    step.load[Use::kWorkSamples] = step.waits[StallClass::kWork];
  }
  workload.typical_counts = scale == 1;
  AddTrafficAndProducts(workload);
  MarkTrips(workload.steps);
  for (const Step& step : workload.steps) workload.load.Add(step.load);
  workload.counted = has_counts && TrafficIsKnown(workload, IsGlobal, model::kGlobalSectors) &&
                     TrafficIsKnown(workload, IsLocal, model::kLocalSectors);
  workload.shared_counted =
      has_counts && TrafficIsKnown(workload, IsShared, model::kSharedWavefronts);
  return workload;
}

std::optional<Workload> WorkloadOfShape(const Workload& all, const ShapeTime& shape) {
  const std::optional<Occupancy> occupancy =
      OccupancyOf(shape.shape, all.kernel->resources, *all.device);
  if (!occupancy || shape.launches == 0 || shape.time_ns == 0) return std::nullopt;
  Workload one{.kernel = all.kernel,
               .device = all.device,
               .shape = shape.shape,
               .occupancy = occupancy,
               .clock_hz = all.clock_hz,
               .cycles = static_cast<double>(shape.time_ns) * 1e-9 * all.clock_hz /
                         static_cast<double>(shape.launches),
               .sms = occupancy->busy_sms,
               .warps = std::min(all.warps, occupancy->warps),
               .issue_share = all.issue_share,
               .counted = all.counted,
               .shared_counted = all.shared_counted,
               .has_products = all.has_products,
               .asynchronous_tensor = all.asynchronous_tensor,
               .tensor_counted = all.tensor_counted,
               .studied = all.studied,
               .waits = all.waits,
               .unhidden = all.unhidden};
  const double size = one.sms * one.cycles / (all.sms * all.cycles);
  one.load.Add(all.load, size);
  one.least_dram_sectors = size * all.least_dram_sectors;
  one.most_dram_sectors = size * all.most_dram_sectors;
  one.distinct_sectors = size * all.distinct_sectors;
  return one;
}

Workload WorkloadOfCounts(const model::Kernel& kernel) {
  Workload workload{.kernel = &kernel};
  for (const model::Instruction& instruction : kernel.instructions) {
    if (!instruction.cost.counts.any_known()) continue;
    Step& step = workload.steps.emplace_back(Step{.instruction = &instruction});
    ReadCounts(instruction.cost.counts, kernel.lines[instruction.line], 1, step);
    workload.load.Add(step.load);
  }
  return workload;
}

double MeasuredSeconds(const model::Kernel& kernel) {
  if (!kernel.counters) return 0;
  // Launches of several shapes are too unlike for the few that were measured to stand for them.
  if (!kernel.time_ns || kernel.launches.value_or(0) == 0 || kernel.shapes.size() > 1)
    return 1e-9 * static_cast<double>(kernel.counters->ns);
  return 1e-15 * static_cast<double>(kernel.counters->launch_millionths) *
         static_cast<double>(*kernel.time_ns) / static_cast<double>(kernel.launches.value_or(1));
}

Load TotalLoad(const std::vector<const Step*>& steps) {
  Load load;
  for (const Step* step : steps) load.Add(step->load);
  return load;
}

Load TotalLoad(const StepsByLine& lines) {
  Load load;
  for (const auto& [line, steps] : lines) load.Add(TotalLoad(steps));
  return load;
}

std::optional<uint32_t> BusiestLine(const StepsByLine& lines, Use use) {
  if (lines.empty()) return std::nullopt;
  const auto amount = [use](const auto& entry) { return TotalLoad(entry.second)[use]; };
  return std::ranges::max_element(lines, {}, amount)->first;
}

}  // namespace warpline::advice
