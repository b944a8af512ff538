#include "advice/speed_model.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace warpline::advice {
namespace {

// What an SM does in a cycle.
constexpr double kIntegerLanes = 64;
constexpr double kSpecialLanes = 16;
constexpr double kL1Sectors = 4;
constexpr double kSectorsToL2 = 1;
constexpr double kSectorsFromL2 = 2;

// Latencies of an idle GPU, in cycles.
constexpr double kDramLatency = 600;
constexpr double kL1Latency = 30;

// The share of its peak that tuned code gets from a resource. Device memory loses cycles to refresh
// and to turning its bus around.
double Attainable(Resource resource) { return resource == Resource::kDram ? 0.85 : 0.95; }

// A resource this close to what is attainable already gives all that it can to this kernel.
constexpr double kSaturation = 0.85;

double DramSectorsPerCycle(const Device& device) {
  return device.memory_bytes_per_second / kSectorBytes / device.clock_hz;
}

double Ratio(double after, double before) { return before > 0 ? std::max(0.0, after / before) : 1; }

// What would be left of a wait of `samples` if nothing queued. The latency of an idle GPU accounts
// for `idle_before` samples before the edit, and for `idle_after` after it.
double IdleWait(double samples, double idle_before, double idle_after) {
  return std::min(samples, idle_before) * Ratio(idle_after, idle_before);
}

// The cycles for which accesses hold the path from an SM to L2. Stores leave at half the rate at
// which loads arrive.
double L2PathCycles(const Load& load) {
  const double writes = load[Use::kWriteSectors] + load[Use::kExcessWriteSectors];
  return writes / kSectorsToL2 + (Sectors(load) - writes) / kSectorsFromL2;
}

double OnChipCycles(const Load& load) {
  return load[Use::kSharedWavefronts] + load[Use::kSpecial] * kWarpSize / kSpecialLanes;
}

// Global and local accesses enter by the same queue as those to shared memory. When they back up,
// they hold up whatever is behind them, even the read of a thread's index.
double QueueCycles(const Load& load) { return OnChipCycles(load) + L2PathCycles(load); }

double BusiestPipe(const Demands& demands) {
  return std::max({demands[Resource::kFloat32], demands[Resource::kInteger],
                   demands[Resource::kFloat64], demands[Resource::kSpecial],
                   demands[Resource::kTensor]});
}

}  // namespace

SpeedModel::SpeedModel(const Workload& workload)
    : workload_(workload), float_rates_(*workload.kernel, *workload.device) {
  EstimateDramShares();
  utilization_.Add(CyclesNeeded(workload.load, workload.sms), 1 / workload.cycles);
}

// Counts say what was asked of the caches, not what they passed on. Traffic is taken to reach
// device memory unless the measurements rule that out: the loads came back too soon, or the bytes
// could not have crossed the bus in the kernel's time.
void SpeedModel::EstimateDramShares() {
  const Load& load = workload_.load;
  const double capacity = DramSectorsPerCycle(*workload_.device) * workload_.cycles;
  const double slow_loads =
      workload_.ShareOf(StallClass::kMemory) > 0.5
          ? 1
          : std::min(1.0, Ratio(workload_.waits[StallClass::kMemory], IdleMemorySamples(load)));
  const double writes = load[Use::kWriteSectors];
  const double reads = load[Use::kReadSectors] * slow_loads;
  if (writes <= capacity) dram_share_of_writes_ = 1;
  if (writes + reads <= capacity) dram_share_of_reads_ = slow_loads;
  if (writes + reads + ExcessSectors(load) * slow_loads <= capacity) {
    dram_share_of_excess_ = slow_loads;
  }
}

Demands SpeedModel::CyclesNeeded(const Load& load, double sms) const {
  const Device& device = *workload_.device;
  const auto pipe = [sms](double instructions, double lanes) {
    return instructions * kWarpSize / lanes / sms;
  };
  Demands cycles;
  cycles[Resource::kIssue] = load[Use::kInstructions] / kSchedulers / sms;
  cycles[Resource::kFloat32] = float_rates_.Cycles(load) / sms;
  // Integer products can use only as many of the floating-point lanes as there are integer lanes.
  cycles[Resource::kInteger] =
      pipe(std::max(load[Use::kInteger], load[Use::kIntegerMultiply]), kIntegerLanes);
  cycles[Resource::kFloat64] = float_rates_.Float64Cycles(load) / sms;
  cycles[Resource::kSpecial] = pipe(load[Use::kSpecial], kSpecialLanes);
  cycles[Resource::kTensor] = load[Use::kTensor] / sms;
  cycles[Resource::kL1] =
      (load[Use::kSharedWavefronts] + std::max(load[Use::kRequests], Sectors(load) / kL1Sectors)) /
      sms;
  cycles[Resource::kL2Writes] =
      (load[Use::kWriteSectors] + load[Use::kExcessWriteSectors]) / kSectorsToL2 / sms;
  cycles[Resource::kDram] = Share(load[Use::kReadSectors] * dram_share_of_reads_ +
                                      load[Use::kWriteSectors] * dram_share_of_writes_ +
                                      ExcessSectors(load) * dram_share_of_excess_,
                                  DramSectorsPerCycle(device));
  return cycles;
}

bool SpeedModel::Saturated(Resource resource) const {
  return utilization_[resource] >= kSaturation * Attainable(resource);
}

double SpeedModel::IdleMemorySamples(const Load& load) const {
  return (load[Use::kGlobalTrips] * kDramLatency + load[Use::kLocalTrips] * kL1Latency) *
         workload_.SamplesPerWarpCycle();
}

double SpeedModel::MemoryQueueing() const {
  return std::max(0.0, workload_.waits[StallClass::kMemory] - IdleMemorySamples(workload_.load)) /
         workload_.waits.Total();
}

Edit SpeedModel::Unchanged() const {
  return {.load = workload_.load,
          .sms = workload_.sms,
          .warps = workload_.warps,
          .barrier_samples = workload_.waits[StallClass::kBarrier]};
}

// The time that warps need for their own instructions and waits, as a share of the time before the
// edit.
double SpeedModel::WarpBound(const Edit& edit, Queues queues) const {
  const Load& before = workload_.load;
  const Load& after = edit.load;
  const Waits& waits = workload_.waits;
  const double on_chip_trip = kL1Latency * workload_.SamplesPerWarpCycle();

  Waits left = waits;
  left[StallClass::kWork] *= Ratio(after[Use::kWorkSamples], before[Use::kWorkSamples]);
  left[StallClass::kIssue] = left[StallClass::kPipe] = 0;
  left[StallClass::kMemory] =
      IdleWait(waits[StallClass::kMemory], IdleMemorySamples(before), IdleMemorySamples(after));
  left[StallClass::kOnChip] =
      IdleWait(waits[StallClass::kOnChip], before[Use::kOnChipTrips] * on_chip_trip,
               after[Use::kOnChipTrips] * on_chip_trip);
  if (queues == Queues::kScaled) {
    const auto queue = [&](StallClass waiting, double ratio) {
      left[waiting] = std::max(left[waiting], waits[waiting] * ratio);
    };
    queue(StallClass::kIssue, Ratio(after[Use::kInstructions], before[Use::kInstructions]));
    queue(StallClass::kPipe,
          Ratio(BusiestPipe(CyclesNeeded(after, 1)), BusiestPipe(CyclesNeeded(before, 1))));
    // The queue is at the SM's port or at device memory. If it is at the one that the edit
    // relieves less, that one's own bound holds.
    const double traffic = std::min(Ratio(L2PathCycles(after), L2PathCycles(before)),
                                    Ratio(Sectors(after), Sectors(before)));
    queue(StallClass::kMemory, traffic * (1 - edit.queueing_removed));
    queue(StallClass::kOnChip, Ratio(QueueCycles(after), QueueCycles(before)));
  }
  // At a barrier, warps wait for whatever the others are doing.
  left[StallClass::kBarrier] = 0;
  left[StallClass::kBarrier] =
      edit.barrier_samples * Ratio(left.Total(), waits.Total() - waits[StallClass::kBarrier]);

  // More warps on an SM overlap their waits, but not their turns at the schedulers and pipes.
  const double turns = left[StallClass::kIssue] + left[StallClass::kPipe];
  const double overlapped = (left.Total() - turns) * workload_.warps / edit.warps;
  return (turns + overlapped) / waits.Total() * workload_.sms / edit.sms;
}

// The time that the busiest resource needs, as a share of the time before the edit.
double SpeedModel::ResourceBound(const Edit& edit) const {
  const Demands cycles = CyclesNeeded(edit.load, edit.sms);
  double bound = 0;
  for (size_t i = 0; i < Demands::kSize; ++i) {
    const auto resource = static_cast<Resource>(i);
    // The busiest resource has shown what it gives this kernel. The others were held back by it.
    const double efficiency = resource == utilization_.Largest() && Saturated(resource)
                                  ? utilization_[resource]
                                  : std::max(utilization_[resource], Attainable(resource));
    bound = std::max(bound, cycles[resource] / efficiency / workload_.cycles);
  }
  // What was not measured may be at its limit already.
  const double dram_rate = DramSectorsPerCycle(*workload_.device);
  if (!workload_.counted || !(dram_rate > 0)) {
    const double reach = std::min(1.0, Ratio(workload_.sms * kSectorsFromL2, dram_rate));
    bound = std::max(bound, reach * std::min(1.0, 2 * workload_.ShareOf(StallClass::kMemory)));
  }
  if (workload_.asynchronous_tensor) bound = std::max(bound, workload_.sms / edit.sms);
  return bound;
}

// Loads take longer well before the bus is full. So where a warp's own latencies and the bus would
// each take about as long, the kernel takes longer than either. The result is a share of
// the time before the edit.
double SpeedModel::LoadedLatencyBound(const Edit& edit) const {
  const auto time = [this](const Edit& of) {
    const double bus = CyclesNeeded(of.load, of.sms)[Resource::kDram] / Attainable(Resource::kDram);
    return std::hypot(WarpBound(of, Queues::kEmpty), bus / workload_.cycles);
  };
  return time(edit) / std::max(1.0, time(Unchanged()));
}

double SpeedModel::Speedup(const Edit& edit) const {
  const double launch = kLaunchSeconds * workload_.device->clock_hz / workload_.cycles;
  const double left = std::max(
      {WarpBound(edit, Queues::kScaled), ResourceBound(edit), LoadedLatencyBound(edit), launch});
  return left < 1 ? 1 / left : 1;
}

}  // namespace warpline::advice
