#include "advice/verdict.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"
#include "attribution/grouped.h"

namespace warpline::advice {
namespace {

Verdict BoundBy(std::string kind, const std::string& what, std::string evidence) {
  return {.kind = std::move(kind),
          .summary = absl::StrCat("bound by ", what),
          .evidence = {std::move(evidence)}};
}

double PercentOfPeak(const SpeedModel& speed_model, Resource resource) {
  return 100 * std::min(1.0, speed_model.utilization()[resource]);
}

std::string DramEvidence(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  if (workload.studied && workload.least_dram_sectors == 0 && !workload.kernel->counters) {
    return absl::StrFormat(
        "It moves data at %.0f%% of the peak rate of device memory, though the L2 cache may hold "
        "some of it.",
        PercentOfPeak(speed_model, Resource::kDram));
  }
  return absl::StrFormat("It moves %.0f GB/s, which is %.0f%% of the peak of device memory.",
                         speed_model.utilization()[Resource::kDram] *
                             speed_model.workload().device->memory_bytes_per_second / 1e9,
                         PercentOfPeak(speed_model, Resource::kDram));
}

Verdict ParallelismVerdict(const Workload& workload) {
  const bool is_one = workload.sms < 1.5;
  return BoundBy(
      "parallelism", "too little parallelism",
      absl::StrFormat("On average %.0f of %d SMs %s busy, with %.0f of %.0f warps%s.", workload.sms,
                      workload.device->sm_count, is_one ? "is" : "are", workload.warps,
                      workload.device->max_threads_per_sm / kWarpSize, is_one ? "" : " each"));
}

// Empty unless most of the traffic is of a kind that the kernel could do without.
std::optional<Verdict> WasteVerdict(const Load& load) {
  const double excess = Share(ExcessSectors(load), Sectors(load));
  const double local = Share(load[Use::kLocalSectors], Sectors(load));
  if (excess + local < 0.5) return std::nullopt;
  return BoundBy(
      "memory_requests", "memory requests",
      absl::StrFormat("%.0f%% of the sectors that it asks for are %s.",
                      100 * std::max(excess, local),
                      excess > local ? "wasted by scattered accesses" : "in local memory"));
}

Verdict PipeVerdict(const SpeedModel& speed_model, Resource pipe) {
  const char* name = "instruction issue";
  if (pipe == Resource::kFloat32)
    name = speed_model.float_rates().mostly_halves() ? "FP16" : "FP32";
  if (pipe == Resource::kInteger) name = "integer";
  if (pipe == Resource::kFloat64) name = "FP64";
  if (pipe == Resource::kSpecial) name = "special functions and conversions";
  if (pipe == Resource::kTensor) name = "tensor cores";
  return BoundBy(
      "arithmetic", absl::StrCat("arithmetic (", name, ")"),
      absl::StrFormat(
          "It uses %s%.0f%% of the peak rate for %s.",
          pipe == Resource::kTensor && !speed_model.workload().tensor_counted ? "roughly " : "",
          PercentOfPeak(speed_model, pipe), name));
}

Verdict BusiestPipeVerdict(const SpeedModel& speed_model) {
  Demands pipes = speed_model.utilization();
  for (const Resource other : {Resource::kDram, Resource::kL1, Resource::kL2Reads,
                               Resource::kL2Writes, Resource::kIssue}) {
    pipes[other] = 0;
  }
  const Resource pipe = pipes.Largest();
  // Every instruction takes an issue slot, so a pipe is the answer if it has most of them.
  const bool dominant = pipes[pipe] >= 0.75 * speed_model.utilization()[Resource::kIssue];
  return PipeVerdict(speed_model, dominant ? pipe : Resource::kIssue);
}

Verdict L1Verdict(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  const double shared = workload.load[Use::kSharedWavefronts] / workload.sms / workload.cycles;
  if (2 * shared >= speed_model.utilization()[Resource::kL1]) {
    return BoundBy(
        "shared_memory", "shared memory",
        absl::StrFormat("Shared memory is busy in %s%.0f%% of cycles.",
                        workload.shared_counted ? "" : "at least ", 100 * std::min(1.0, shared)));
  }
  return WasteVerdict(workload.load)
      .value_or(BoundBy("memory_requests", "memory requests",
                        absl::StrFormat("The L1 cache is busy in at least %.0f%% of cycles.",
                                        PercentOfPeak(speed_model, Resource::kL1))));
}

Verdict SaturationVerdict(const SpeedModel& speed_model, Resource resource) {
  if (resource == Resource::kL1) return L1Verdict(speed_model);
  if (resource == Resource::kTensor) return PipeVerdict(speed_model, resource);
  if (resource == Resource::kL2Reads) {
    const Verdict bandwidth = BoundBy(
        "l2_bandwidth", "L2 bandwidth",
        absl::StrFormat("It asks the L2 cache for %.0f GB/s, about all that the cache can deliver.",
                        speed_model.workload().load[Use::kL2ReadSectors] * kSectorBytes *
                            speed_model.workload().clock_hz / speed_model.workload().cycles / 1e9));
    return WasteVerdict(speed_model.workload().load).value_or(bandwidth);
  }
  if (resource != Resource::kDram && resource != Resource::kL2Writes) {
    return BusiestPipeVerdict(speed_model);
  }
  Verdict bandwidth =
      BoundBy("memory_bandwidth", "memory bandwidth",
              resource == Resource::kDram
                  ? DramEvidence(speed_model)
                  : absl::StrFormat("Its stores take %.0f%% of the rate at which SMs can write.",
                                    PercentOfPeak(speed_model, resource)));
  std::optional<Verdict> waste = WasteVerdict(speed_model.workload().load);
  if (!waste) return bandwidth;
  waste->evidence.push_back(bandwidth.evidence.front());
  return *waste;
}

bool GridLeavesRoom(const Workload& workload) {
  return workload.occupancy && 2 * workload.occupancy->blocks <=
                                   workload.occupancy->blocks_per_sm * workload.device->sm_count;
}

Verdict MemoryVerdict(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  if (!workload.counted) {
    return BoundBy(
        "memory", "memory",
        "Without counts, warpline cannot tell whether bandwidth or latency is the limit.");
  }
  if (std::optional<Verdict> waste = WasteVerdict(workload.load)) return *waste;
  if (GridLeavesRoom(workload)) return ParallelismVerdict(workload);
  constexpr double kBusyL1 = 0.7;
  if (speed_model.utilization()[Resource::kL1] > kBusyL1) return L1Verdict(speed_model);
  if (2 * speed_model.MemoryQueueing() > workload.ShareOf(StallClass::kMemory)) {
    if (speed_model.utilization()[Resource::kDram] > 0.5)
      return SaturationVerdict(speed_model, Resource::kDram);
    return BoundBy("memory_requests", "memory requests",
                   "Its loads queue, and so take over twice as long as on an idle GPU.");
  }
  return BoundBy(
      "memory_latency", "memory latency",
      absl::StrFormat("An SM holds %s on average, too few to hide the latency of their loads.",
                      attribution::Counted(std::llround(workload.warps), "warp")));
}

// A unit that is mostly idle bounds nothing, so waits for it mean that too few warps cover them.
Verdict IfBusy(const SpeedModel& speed_model, Resource resource, Verdict verdict) {
  constexpr double kLeastBusy = 0.4;
  const Workload& workload = speed_model.workload();
  const bool known = resource != Resource::kL1 || (workload.counted && workload.shared_counted);
  return known && speed_model.utilization()[resource] < kLeastBusy ? ParallelismVerdict(workload)
                                                                   : std::move(verdict);
}

Verdict OnChipVerdict(const SpeedModel& speed_model) {
  return speed_model.utilization()[Resource::kSpecial] > speed_model.utilization()[Resource::kL1]
             ? IfBusy(speed_model, Resource::kSpecial, PipeVerdict(speed_model, Resource::kSpecial))
             : IfBusy(speed_model, Resource::kL1, L1Verdict(speed_model));
}

// The tensor cores are not at their limit, and it is the warps' own work that holds them back.
Verdict FeedingVerdict(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  const bool special = speed_model.utilization()[Resource::kSpecial] >= 0.1;
  return BoundBy("tensor_feed",
                 special ? "the softmax or special functions between its matrix products"
                         : "the work between its matrix products",
                 absl::StrFormat("Tensor cores are busy for %s%.0f%% of the time, and warps spend "
                                 "%.0f%% of their time waiting for them.",
                                 workload.tensor_counted ? "" : "roughly ",
                                 PercentOfPeak(speed_model, Resource::kTensor),
                                 100 * workload.ShareOf(StallClass::kTensor)));
}

// No resource is known to be at its limit, so the answer is in the waits that nothing hid.
Verdict WaitVerdict(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  const bool issues_much =
      std::min(workload.issue_share, speed_model.utilization()[Resource::kIssue]) > 0.5;
  if (issues_much && !workload.asynchronous_tensor) return BusiestPipeVerdict(speed_model);
  Waits unhidden = workload.unhidden;
  unhidden[StallClass::kPartner] = 0;  // The warps that are waited for show the cause.
  switch (const StallClass largest = unhidden.Largest()) {
    case StallClass::kMemory:
      return MemoryVerdict(speed_model);
    case StallClass::kCopy:
      return BoundBy(workload.counted ? "memory_latency" : "memory",
                     workload.counted ? "the latency of bulk copies" : "bulk copies",
                     absl::StrFormat("Warps spend %.0f%% of their time waiting for bulk copies.",
                                     100 * workload.ShareOf(largest)));
    case StallClass::kOther:
      return {.evidence = {"No unit is near its limit, and no known cause explains the waits."}};
    default:
      if (workload.asynchronous_tensor) return FeedingVerdict(speed_model);
      if (largest == StallClass::kOnChip) return OnChipVerdict(speed_model);
      if (largest == StallClass::kPipe) {
        return workload.has_products ? PipeVerdict(speed_model, Resource::kTensor)
                                     : BusiestPipeVerdict(speed_model);
      }
      if (largest != StallClass::kBarrier) return ParallelismVerdict(workload);
      return BoundBy("barriers", "barriers",
                     absl::StrFormat("Warps spend %.0f%% of their time at barriers.",
                                     100 * workload.ShareOf(largest)));
  }
}

Verdict ChooseVerdict(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  if (AtomicsQueue(speed_model)) {
    return BoundBy(
        "memory_requests", "memory requests",
        "It makes so many atomic updates that, if they collide, they account for its time.");
  }
  const bool few_sms = 2 * workload.sms <= workload.device->sm_count;
  if (speed_model.Saturated(Resource::kDram))
    return SaturationVerdict(speed_model, Resource::kDram);
  if (few_sms) return ParallelismVerdict(workload);
  if (speed_model.Saturated(Resource::kTensor)) return PipeVerdict(speed_model, Resource::kTensor);
  const Resource busiest = speed_model.utilization().Largest();
  // SMs that read the same data together get more than the L2 cache's usual rate.
  const bool gets_more =
      busiest == Resource::kL2Reads &&
      workload.ShareOf(StallClass::kMemory) + workload.ShareOf(StallClass::kCopy) < 0.3;
  if (speed_model.Saturated(busiest) && !gets_more) return SaturationVerdict(speed_model, busiest);
  if (workload.asynchronous_tensor && workload.device->sm_version != 90) {
    return {.evidence = {"The rate of this GPU's tensor cores is not known."}};
  }
  return WaitVerdict(speed_model);
}

std::string IssueEvidence(const Workload& workload) {
  std::string text = absl::StrFormat("Schedulers issue an instruction in %.0f%% of cycles",
                                     100 * workload.issue_share);
  const double memory = workload.waits[StallClass::kMemory];
  if (workload.ShareOf(StallClass::kMemory) >= 0.1) {
    absl::StrAppendFormat(&text,
                          ". Warps wait for memory %.0f%% of the time, and other warps' work hides "
                          "%.0f%% of that wait",
                          100 * workload.ShareOf(StallClass::kMemory),
                          100 * std::max(0.0, 1 - workload.unhidden[StallClass::kMemory] / memory));
  }
  return text + ".";
}

}  // namespace

std::optional<Verdict> LaunchCostVerdict(const model::Kernel& kernel) {
  if (kernel.launches.value_or(0) == 0 || !kernel.time_ns) return std::nullopt;
  const double seconds =
      static_cast<double>(*kernel.time_ns) * 1e-9 / static_cast<double>(*kernel.launches);
  if (seconds > 2 * kLaunchSeconds) return std::nullopt;
  return BoundBy(
      "launch_cost", "launch cost",
      absl::StrFormat(
          "A launch runs for %.1f µs, and starting one costs about %.0f µs. Fuse such kernels%s.",
          seconds * 1e6, kLaunchSeconds * 1e6,
          kernel.share_in_graphs > 0.5 ? "" : ", or launch them as a graph"));
}

Verdict VerdictOf(const SpeedModel& speed_model) {
  Verdict verdict = ChooseVerdict(speed_model);
  verdict.evidence.push_back(IssueEvidence(speed_model.workload()));
  return verdict;
}

}  // namespace warpline::advice
