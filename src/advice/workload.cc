#include "advice/workload.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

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

// Sets the step's load from its counts, multiplied by `scale`. An unknown count adds nothing.
void ReadCounts(const model::Counts& counts, double scale, Step& step) {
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
}

// Loads that follow one another with no wait between them overlap: they make one trip.
void MarkTrips(std::vector<Step>& steps) {
  struct Path {
    Use trips;
    model::StallReason wait;
    bool open = false;
  };
  Path global{Use::kGlobalTrips, model::kLongScoreboard};
  Path local{Use::kLocalTrips, model::kLongScoreboard};
  Path on_chip{Use::kOnChipTrips, model::kShortScoreboard};
  for (Step& step : steps) {
    for (const model::Stall& stall : step.instruction->cost.stalls) {
      for (Path* path : {&global, &local, &on_chip}) {
        // A load that waits has only had its address register taken by the load before it.
        if (stall.key.reason == path->wait && !IsGlobal(step.operation())) path->open = false;
      }
    }
    const Operation operation = step.operation();
    Path* path = nullptr;
    if (operation == Operation::kGlobalLoad || operation == Operation::kTexture) path = &global;
    if (operation == Operation::kLocalLoad) path = &local;
    if (operation == Operation::kSharedLoad || operation == Operation::kShuffle ||
        step.load[Use::kSpecial] > 0) {
      path = &on_chip;
    }
    if (path == nullptr || path->open || step.executed() == 0) continue;
    step.load[path->trips] = step.executed();
    path->open = true;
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
    if (cost.counts[traffic]) continue;
    unknown_executed += step.executed();
    unknown_ns += static_cast<double>(cost.time.value_or(model::Time{}).caused_ns);
  }
  return unknown_executed <= kNegligible * executed &&
         unknown_ns <= kNegligible * static_cast<double>(workload.kernel->time_ns.value_or(0));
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
  workload.cycles = static_cast<double>(*kernel.time_ns) * 1e-9 * device.clock_hz / launches;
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
      ReadCounts(instruction.cost.counts, scale, step);
    } else {
      step.load = LoadOf(PipeOperation(instruction),
                         issued * Share(SelectedSamples(instruction.cost), selected));
    }
    for (const model::Stall& stall : instruction.cost.stalls) {
      step.waits[ClassOf(stall.key.reason)] += static_cast<double>(stall.samples);
      workload.asynchronous_tensor |= stall.key.reason == model::kGmma;
    }
    step.load[Use::kWorkSamples] = step.waits[StallClass::kWork];
    workload.asynchronous_tensor |=
        instruction.opcode.ends_with("GMMA") || instruction.opcode.starts_with("UTC");
  }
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
               .cycles = static_cast<double>(shape.time_ns) * 1e-9 * all.device->clock_hz /
                         static_cast<double>(shape.launches),
               .sms = occupancy->busy_sms,
               .warps = std::min(all.warps, occupancy->warps),
               .issue_share = all.issue_share,
               .counted = all.counted,
               .shared_counted = all.shared_counted,
               .asynchronous_tensor = all.asynchronous_tensor,
               .waits = all.waits,
               .unhidden = all.unhidden};
  one.load.Add(all.load, one.sms * one.cycles / (all.sms * all.cycles));
  return one;
}

Workload WorkloadOfCounts(const model::Kernel& kernel) {
  Workload workload{.kernel = &kernel};
  for (const model::Instruction& instruction : kernel.instructions) {
    if (!instruction.cost.counts.any_known()) continue;
    Step& step = workload.steps.emplace_back(Step{.instruction = &instruction});
    ReadCounts(instruction.cost.counts, 1, step);
    workload.load.Add(step.load);
  }
  return workload;
}

Load TotalLoad(const std::vector<const Step*>& steps) {
  Load load;
  for (const Step* step : steps) load.Add(step->load);
  return load;
}

}  // namespace warpline::advice
