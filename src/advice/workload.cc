#include "advice/workload.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/match.h"
#include "attribution/stall_samples.h"
#include "attribution/work.h"

namespace warpline::advice {
namespace {

using attribution::Excess;

double SelectedSamples(const Cost& cost) {
  return static_cast<double>(attribution::StallSamples(cost, "selected"));
}

// The packing conversions and those between 32-bit integers and floats that end in P run on the
// integer pipe; the others share the special function unit.
Operation PipeOperation(const Instruction& instruction) {
  return instruction.operation == Operation::kConversion && absl::EndsWith(instruction.opcode, "P")
             ? Operation::kInteger
             : instruction.operation;
}

void ReadCounts(const Counts& counts, double scale, Step& step) {
  const auto scaled = [scale](uint64_t count) { return scale * static_cast<double>(count); };
  step.load = LoadOf(PipeOperation(*step.instruction), scaled(counts.instructions));
  if (counts.instructions == 0) return;
  step.lanes = scaled(counts.threads) / step.executed();
  step.threads = scaled(counts.threads_predicated_on);
  step.divergences = scaled(counts.divergent_branches.value_or(0));

  const bool writes =
      step.operation() == Operation::kGlobalStore || step.operation() == Operation::kGlobalAtomic;
  const double excess = scale * Excess(counts.global_sectors, counts.global_sectors_ideal);
  step.load[writes ? Use::kExcessWriteSectors : Use::kExcessReadSectors] = excess;
  step.load[writes ? Use::kWriteSectors : Use::kReadSectors] =
      scaled(counts.global_sectors.value_or(0)) - excess;
  step.load[Use::kLocalSectors] = scaled(counts.local_sectors.value_or(0));
  if (counts.shared_wavefronts && step.operation() != Operation::kShuffle) {
    step.load[Use::kSharedWavefronts] = scaled(*counts.shared_wavefronts);
  }
  step.excess_wavefronts = scale * Excess(counts.shared_wavefronts, counts.shared_wavefronts_ideal);
}

// Loads that follow one another with no wait between them overlap: they make one trip.
void MarkTrips(std::vector<Step>& steps) {
  struct Path {
    Use trips;
    const char* wait;
    bool open = false;
  };
  Path far{Use::kFarTrips, "long_scoreboard"};
  Path local{Use::kLocalTrips, "long_scoreboard"};
  Path near{Use::kNearTrips, "short_scoreboard"};
  for (Step& step : steps) {
    for (const Stall& stall : step.instruction->cost.stalls) {
      for (Path* path : {&far, &local, &near}) {
        // A load that waits has only had its address register taken by the load before it.
        if (stall.reason == path->wait && !IsGlobal(step.operation())) path->open = false;
      }
    }
    const Operation operation = step.operation();
    Path* path = nullptr;
    if (operation == Operation::kGlobalLoad || operation == Operation::kTexture) path = &far;
    if (operation == Operation::kLocalLoad) path = &local;
    if (operation == Operation::kSharedLoad || operation == Operation::kShuffle ||
        step.load[Use::kSpecial] > 0) {
      path = &near;
    }
    if (path == nullptr || path->open || step.executed() == 0) continue;
    step.load[path->trips] = step.executed();
    path->open = true;
  }
}

double BusySms(const Workload& workload) {
  const Kernel& kernel = *workload.kernel;
  const double all = workload.device->sm_count;
  if (workload.occupancy && !kernel.unbalanced) return workload.occupancy->busy_sms;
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

// What turns the counts of the counted launch into those of the average one. By the samples, that
// is about `scale`. The counts are kept unless the samples contradict them. Samples overstate the
// instructions issued, by up to twice, so it takes more to overrule a launch of the usual shape.
double CountScale(const Kernel& kernel, double scale, double issued_samples) {
  const double tolerance = 0.25 + 3 / std::sqrt(std::max(1.0, issued_samples));
  const bool usual = kernel.shape && kernel.counted_shape &&
                     kernel.shape->grid == kernel.counted_shape->grid &&
                     kernel.shape->block == kernel.counted_shape->block;
  const bool agree = scale >= 1 - tolerance && scale <= (usual ? 2 : 1) + tolerance;
  return kernel.launches && agree ? 1 : scale;
}

// Whether next to all the accesses that `selects` picks have the count `traffic`. They are weighed
// by executions, and by the time that they cause, since few executions may draw no sample.
bool TrafficIsKnown(const Workload& workload, bool (*selects)(Operation),
                    std::optional<uint64_t> Counts::*traffic) {
  constexpr double kNegligible = 0.05;
  double executed = 0;
  double unknown_executed = 0;
  double unknown_ns = 0;
  for (const Step& step : workload.steps) {
    if (!selects(step.operation())) continue;
    executed += step.executed();
    const Cost& cost = step.instruction->cost;
    if (cost.counts && *cost.counts.*traffic) continue;
    unknown_executed += step.executed();
    unknown_ns += static_cast<double>(cost.caused_ns);
  }
  return unknown_executed <= kNegligible * executed &&
         unknown_ns <= kNegligible * static_cast<double>(workload.kernel->cost.time_ns);
}

}  // namespace

std::optional<Workload> WorkloadOf(const Kernel& kernel, const Device& device) {
  if (kernel.cost.samples < kFewestSamples || kernel.cost.time_ns == 0 || device.sm_count == 0 ||
      device.max_threads_per_sm < kWarpSize || !(device.clock_hz > 0)) {
    return std::nullopt;
  }
  Workload workload{.kernel = &kernel, .device = &device};
  for (const Stall& stall : kernel.cost.stalls) {
    workload.waits[WaitingOf(stall.reason)] += static_cast<double>(stall.samples);
    workload.unhidden[WaitingOf(stall.reason)] += static_cast<double>(stall.not_issued);
  }
  const double samples = workload.waits.Total();
  if (samples == 0) return std::nullopt;
  const double issued_samples = std::max(0.0, samples - workload.unhidden.Total());
  const double selected = SelectedSamples(kernel.cost);

  if (kernel.shape) workload.occupancy = OccupancyOf(*kernel.shape, kernel.resources, device);
  const auto launches = static_cast<double>(std::max<uint64_t>(1, kernel.launches.value_or(1)));
  workload.cycles = static_cast<double>(kernel.cost.time_ns) * 1e-9 * device.clock_hz / launches;
  workload.sms = BusySms(workload);
  workload.warps = ResidentWarps(workload, issued_samples, selected);
  workload.issue_share = issued_samples / samples;

  const double issued =
      workload.issue_share * std::min(kSchedulers, workload.warps) * workload.sms * workload.cycles;
  double counted_executions = 0;
  double uncounted_selected = 0;
  for (const Instruction& instruction : kernel.instructions) {
    const Cost& cost = instruction.cost;
    if (cost.counts) {
      counted_executions += static_cast<double>(cost.counts->instructions);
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
  for (const Instruction& instruction : kernel.instructions) {
    Step& step = workload.steps.emplace_back(Step{.instruction = &instruction});
    if (has_counts && instruction.cost.counts) {
      ReadCounts(*instruction.cost.counts, scale, step);
    } else {
      step.load = LoadOf(PipeOperation(instruction),
                         issued * Share(SelectedSamples(instruction.cost), selected));
    }
    for (const Stall& stall : instruction.cost.stalls) {
      step.waits[WaitingOf(stall.reason)] += static_cast<double>(stall.samples);
      workload.asynchronous_tensor |= stall.reason == "gmma";
    }
    step.load[Use::kWorkSamples] = step.waits[Waiting::kWork];
    workload.asynchronous_tensor |=
        absl::EndsWith(instruction.opcode, "GMMA") || absl::StartsWith(instruction.opcode, "UTC");
  }
  MarkTrips(workload.steps);
  for (const Step& step : workload.steps) workload.load.Add(step.load);
  workload.counted = has_counts && TrafficIsKnown(workload, IsGlobal, &Counts::global_sectors) &&
                     TrafficIsKnown(workload, IsLocal, &Counts::local_sectors);
  workload.shared_counted =
      has_counts && TrafficIsKnown(workload, IsShared, &Counts::shared_wavefronts);
  return workload;
}

Workload WorkloadOfCounts(const Kernel& kernel) {
  Workload workload{.kernel = &kernel};
  for (const Instruction& instruction : kernel.instructions) {
    if (!instruction.cost.counts) continue;
    Step& step = workload.steps.emplace_back(Step{.instruction = &instruction});
    ReadCounts(*instruction.cost.counts, 1, step);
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
