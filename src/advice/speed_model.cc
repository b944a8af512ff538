#include "advice/speed_model.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace warpline::advice {
namespace {

// What an SM does in a cycle.
constexpr double kIntegerLanes = 64;
constexpr double kSpecialLanes = 16;
constexpr double kSectorsToL2 = 1;
constexpr double kSectorsFromL2 = 2;
// The L2 cache cannot serve all SMs at that rate at once, but only at this.
constexpr double kSectorsFromL2ForAll = 1.3;

// Latencies of an idle GPU, in cycles.
constexpr double kDramLatency = 600;
constexpr double kL1Latency = 30;

// A resource this close to what is attainable already gives all that it can to this kernel.
constexpr double kSaturation = 0.85;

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
  dram_sectors_ = LikelyDramSectors();
  utilization_.Add(CyclesNeeded(workload.load, workload.sms), 1 / workload.cycles);
}

double SpeedModel::DramSectorsPerCycle() const {
  return workload_.device->memory_bytes_per_second / kSectorBytes / workload_.clock_hz;
}

// The share of its peak that tuned code gets from a resource.
double SpeedModel::Attainable(Resource resource) const {
  const Load& load = workload_.load;
  switch (resource) {
    case Resource::kDram:  // It loses cycles to refresh, and more to turning its bus around.
      return 0.93 - 0.12 * std::min(0.5, Share(load[Use::kWriteSectors], dram_sectors_));
    case Resource::kL2Reads:
      return 0.8;
    case Resource::kTensor:  // On sm_90 the clock falls as they get busier.
      return workload_.device->sm_version == 90
                 ? std::min(0.9, 0.74 * workload_.device->clock_hz / workload_.clock_hz)
                 : 0.9;
    default:
      return 0.95;
  }
}

// Where the caches may or may not hold the data, traffic is taken to reach device memory unless the
// measurements rule that out: the loads came back too soon, or the bytes could not have crossed the
// bus in the kernel's time.
double SpeedModel::LikelyDramSectors() const {
  const Load& load = workload_.load;
  const double capacity = DramSectorsPerCycle() * workload_.cycles;
  const double seconds = MeasuredSeconds(*workload_.kernel);
  if (const auto& counters = workload_.kernel->counters;
      counters && seconds > 0 && counters->dram_read_bytes && counters->dram_written_bytes) {
    const double bytes = static_cast<double>(*counters->dram_read_bytes) +
                         static_cast<double>(*counters->dram_written_bytes);
    return bytes / kSectorBytes / seconds * workload_.cycles / workload_.clock_hz;
  }
  const double slow_loads =
      workload_.ShareOf(StallClass::kMemory) > 0.5
          ? 1
          : std::min(1.0, Ratio(workload_.waits[StallClass::kMemory], IdleMemorySamples(load)));
  double sectors = 0;
  for (const double more :
       {load[Use::kWriteSectors], load[Use::kReadSectors] * slow_loads + load[Use::kBulkSectors],
        ExcessSectors(load) * slow_loads}) {
    if (sectors + more > capacity) break;
    sectors += more;
  }
  if (workload_.studied) sectors = std::min(sectors, workload_.distinct_sectors);
  return std::min(capacity, std::max(sectors, workload_.least_dram_sectors));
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
  cycles[Resource::kTensor] = load[Use::kTensor] / kSchedulers / sms;
  cycles[Resource::kL1] = (load[Use::kSharedWavefronts] + load[Use::kL1Passes]) / sms;
  cycles[Resource::kL2Reads] =
      load[Use::kL2ReadSectors] /
      std::min(kSectorsFromL2 * sms,
               kSectorsFromL2ForAll * device.sm_count * device.clock_hz / workload_.clock_hz);
  cycles[Resource::kL2Writes] =
      (load[Use::kWriteSectors] + load[Use::kExcessWriteSectors]) / kSectorsToL2 / sms;
  // An edit spares device memory only if it leaves fewer sectors to ask for than reach it now.
  cycles[Resource::kDram] =
      Share(std::min(dram_sectors_, GlobalSectors(load)), DramSectorsPerCycle());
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

Edit SpeedModel::Combined(const Edit& a, const Edit& b) const {
  const Edit unchanged = Unchanged();
  Edit both = a;
  both.load.Add(b.load);
  both.load.Add(unchanged.load, -1);
  // Where both take away the same work, what they leave of it is multiplied.
  for (size_t i = 0; i < Load::kSize; ++i) {
    const auto use = static_cast<Use>(i);
    if (both.load[use] < -1e-6 * unchanged.load[use]) {
      both.load[use] = a.load[use] * Ratio(b.load[use], unchanged.load[use]);
    }
  }
  both.sms = std::max(a.sms, b.sms);
  both.warps = a.sms > b.sms ? a.warps : b.sms > a.sms ? b.warps : std::max(a.warps, b.warps);
  both.barrier_samples =
      std::max(0.0, a.barrier_samples + b.barrier_samples - unchanged.barrier_samples);
  both.queueing_removed = std::min(1.0, a.queueing_removed + b.queueing_removed);
  both.waiting_overlapped = std::max(a.waiting_overlapped, b.waiting_overlapped);
  return both;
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
    // The queue is at the L1 cache, the SM's port or device memory. If it is at one that the edit
    // relieves less, that one's own bound holds.
    const double traffic = std::min({Ratio(L2PathCycles(after), L2PathCycles(before)),
                                     Ratio(Sectors(after), Sectors(before)),
                                     Ratio(after[Use::kL1Passes], before[Use::kL1Passes])});
    queue(StallClass::kMemory, traffic * (1 - edit.queueing_removed));
    // What queued behind the accesses that the edit relieves is relieved with them.
    const bool behind = waits[StallClass::kMemory] > waits[StallClass::kOnChip];
    queue(StallClass::kOnChip, Ratio(QueueCycles(after), QueueCycles(before)) *
                                   (behind ? 1 - edit.queueing_removed : 1));
  }
  left[StallClass::kTensor] *= Ratio(after[Use::kTensor], before[Use::kTensor]);
  left[StallClass::kCopy] *= Ratio(after[Use::kL2ReadSectors], before[Use::kL2ReadSectors]);
  left[StallClass::kCopy] *= 1 - edit.waiting_overlapped;
  left[StallClass::kMemory] *= 1 - edit.waiting_overlapped;
  // At a barrier, warps wait for whatever the others are doing.
  left[StallClass::kBarrier] = left[StallClass::kPartner] = 0;
  const double others = Ratio(
      left.Total(), waits.Total() - waits[StallClass::kBarrier] - waits[StallClass::kPartner]);
  left[StallClass::kBarrier] = edit.barrier_samples * others;
  left[StallClass::kPartner] = waits[StallClass::kPartner] * others;

  // More warps on an SM overlap their waits, but not their turns at the schedulers and pipes. With
  // fewer, the queues for memory are shorter too.
  double turns = left[StallClass::kIssue] + left[StallClass::kPipe];
  if (edit.warps < workload_.warps) {
    turns += std::max(0.0, left[StallClass::kMemory] - IdleMemorySamples(after));
  }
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
  const double dram_rate = DramSectorsPerCycle();
  if (!workload_.counted || !(dram_rate > 0)) {
    const double reach = std::min(1.0, Ratio(workload_.sms * kSectorsFromL2, dram_rate));
    const double waiting =
        workload_.ShareOf(StallClass::kMemory) + workload_.ShareOf(StallClass::kCopy);
    bound = std::max(bound, reach * std::min(1.0, 2 * waiting));
  }
  if (workload_.asynchronous_tensor && !workload_.tensor_counted)
    bound = std::max(bound, workload_.sms / edit.sms);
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
  const double launch = kLaunchSeconds * workload_.clock_hz / workload_.cycles;
  const double left = std::max(
      {WarpBound(edit, Queues::kScaled), ResourceBound(edit), LoadedLatencyBound(edit), launch});
  return left < 1 ? 1 / left : 1;
}

double SpeedModel::Ceiling(const Edit& edit) const {
  Demands cycles = CyclesNeeded(edit.load, edit.sms);
  // The peaks of the caches are known only roughly.
  constexpr double kDoubt = 0.75;
  cycles[Resource::kL1] *= kDoubt;
  cycles[Resource::kL2Reads] *= kDoubt;
  if (workload_.studied) {
    cycles[Resource::kDram] = std::min(cycles[Resource::kDram],
                                       Share(workload_.least_dram_sectors, DramSectorsPerCycle()));
  }
  const double least = std::max(cycles[cycles.Largest()], kLaunchSeconds * workload_.clock_hz);
  return std::max(workload_.cycles / least, Speedup(edit));
}

}  // namespace warpline::advice
