#include "attribution/gather/dependent_grids.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include "absl/strings/match.h"
#include "attribution/gather/sample_weights.h"

namespace warpline::attribution {
namespace {

using recording::Activity;

// The instructions for `griddepcontrol.wait` and `griddepcontrol.launch_dependents`.
constexpr std::string_view kWaitForGrid = "ACQBULK";
constexpr std::string_view kLetOthersStart = "PREEXIT";
// The stall reason of a warp that waits for a grid.
constexpr char kGridWaitReason[] = "barrier";

std::span<const symbolize::DecodedInstruction> InstructionsOf(const recording::FunctionKey& key,
                                                              Symbols& symbols) {
  const symbolize::Code* code = symbols.Decode(symbols.Find(key));
  if (code == nullptr) return {};
  return code->instructions();
}

// Removes the samples of waiting for a grid, and returns the share of the kernel's cycles that they
// stood for.
double RemoveWaitingSamples(const recording::FunctionKey& key, Symbols& symbols,
                            KernelFacts& facts) {
  double all_cycles = 0;
  double waiting_cycles = 0;
  for (SampleSet& set : facts.samples) {
    const double cycles_per_sample = CyclesIn(set.period);
    all_cycles += cycles_per_sample * CountSamples({&set, 1});
    const auto waits = set.samples->find(kGridWaitReason);
    if (waits == set.samples->end()) continue;
    const auto code = InstructionsOf(key, symbols);
    recording::FunctionSamples* kept = nullptr;
    for (const auto& [pc, count] : waits->second) {
      const size_t index = pc / symbolize::kInstructionBytes;
      if (index >= code.size() || code[index].opcode != kWaitForGrid) continue;
      if (kept == nullptr) set.samples = kept = &facts.edited_samples.emplace_back(*set.samples);
      (*kept)[kGridWaitReason].erase(pc);
      waiting_cycles += cycles_per_sample * static_cast<double>(count.samples);
    }
  }
  return waiting_cycles > 0 ? waiting_cycles / all_cycles : 0;
}

// The mean number of SMs that the run's launches fill.
double FilledSms(const Run& run) {
  double launches = 0;
  double sum = 0;
  for (const ShapeLaunches& each : run.shapes) {
    const double available = AvailableSms(each.launches, *run.gpu);
    const double blocks = Blocks(each.shape);
    launches += static_cast<double>(each.launches.count);
    sum += static_cast<double>(each.launches.count) *
           (blocks > 0 ? std::min(blocks, available) : available);
  }
  return launches > 0 ? sum / launches : std::max(1U, run.gpu->device.sm_count);
}

struct Waiter {
  const Run* run = nullptr;
  double cycles = 0;
  double sms = 0;
};

// Samples do not say which grid was waited for. So the waiting is shared among the other kernels
// that let dependents start early, by their own cycles.
void CreditProducers(const std::vector<Waiter>& waiters, const std::vector<Run*>& producers) {
  double all_cycles = 0;
  for (const Run* producer : producers) all_cycles += producer->sm_cycles;
  // For each waiter, the cycles of the producers that share its waiting.
  std::vector<double> sharing_cycles;
  std::vector<size_t> sharers;
  for (const Waiter& waiter : waiters) {
    const bool leaves_itself_out =
        producers.size() > 1 && std::ranges::count(producers, waiter.run) > 0;
    sharing_cycles.push_back(all_cycles - (leaves_itself_out ? waiter.run->sm_cycles : 0));
    sharers.push_back(producers.size() - (leaves_itself_out ? 1 : 0));
  }
  for (Run* producer : producers) {
    double waited = 0;
    double guessed = 0;
    double waiting_sms = 0;
    for (size_t i = 0; i < waiters.size(); ++i) {
      if ((waiters[i].run == producer && producers.size() > 1) || !(sharing_cycles[i] > 0))
        continue;
      const double cycles = waiters[i].cycles * producer->sm_cycles / sharing_cycles[i];
      waited += cycles;
      guessed += sharers[i] > 1 ? cycles : 0;
      waiting_sms += cycles * waiters[i].sms;
    }
    if (!(waited > 0)) continue;
    // Waiters fill the SMs that the producer leaves free, where they take no sample from it.
    const double own_sms = FilledSms(*producer);
    const double busy_sms = std::min<double>(own_sms + waiting_sms / waited,
                                             std::max(1U, producer->gpu->device.sm_count));
    const double credit = (producer->sm_cycles + waited) * own_sms / busy_sms - producer->sm_cycles;
    if (!(credit > 0)) continue;
    producer->samples *= 1 + credit / producer->sm_cycles;
    producer->sm_cycles += credit;
    producer->inferred_cycles_error = credit * guessed / waited / 2;
  }
}

// By GPU and name, the share of a kernel's traced time that followed the end of the kernel ahead of
// it. Kernels of one stream overlap only through programmatic dependent launch.
std::map<std::pair<uint32_t, std::string_view>, double> OwnTracedShares(
    const recording::Process& process) {
  std::vector<const Activity*> kernels;
  for (const Activity& each : process.activities) {
    if (each.kind == Activity::Kind::kKernel && each.start_ns <= each.end_ns)
      kernels.push_back(&each);
  }
  std::ranges::sort(kernels, {}, [](const Activity* each) {
    return std::tie(each->gpu, each->stream, each->start_ns);
  });
  struct Sums {
    double all_ns = 0;
    double own_ns = 0;
  };
  std::map<std::pair<uint32_t, uint32_t>, Sums> by_gpu_and_name;
  const Activity* ahead = nullptr;
  for (const Activity* each : kernels) {
    const bool follows =
        ahead != nullptr && ahead->gpu == each->gpu && ahead->stream == each->stream &&
        (each->flags & (Activity::kMayOverlapPrevious | Activity::kGraphNode)) != 0;
    // One that ends first has not waited, so it ran beside the other.
    const bool waited = follows && ahead->end_ns < each->end_ns;
    Sums& sums = by_gpu_and_name[{each->gpu, each->name}];
    sums.all_ns += static_cast<double>(each->end_ns - each->start_ns);
    sums.own_ns +=
        static_cast<double>(each->end_ns - std::max(each->start_ns, waited ? ahead->end_ns : 0));
    ahead = each;
  }
  std::map<std::pair<uint32_t, std::string_view>, double> shares;
  for (const auto& [key, sums] : by_gpu_and_name) {
    const auto name = process.names.find(key.second);
    if (name == process.names.end() || sums.own_ns >= sums.all_ns) continue;
    shares[{key.first, name->second}] = sums.own_ns / sums.all_ns;
  }
  return shares;
}

bool HasInstruction(const recording::FunctionKey& key, std::string_view opcode, Symbols& symbols) {
  return std::ranges::count(InstructionsOf(key, symbols), opcode,
                            &symbolize::DecodedInstruction::opcode) > 0;
}

void TrimTracedTimes(const std::vector<const recording::Process*>& processes, Symbols& symbols,
                     KernelsByKey& kernels) {
  for (uint32_t process = 0; process < processes.size(); ++process) {
    const auto shares = OwnTracedShares(*processes[process]);
    for (auto& [key, facts] : kernels) {
      for (auto run = facts.runs.lower_bound({process, 0});
           run != facts.runs.end() && run->first.first == process; ++run) {
        const auto share = shares.find({run->first.second, key.name});
        // Branches of a graph can share a stream in the trace, so the code must show a wait too.
        if (share == shares.end() || !HasInstruction(key, kWaitForGrid, symbols)) continue;
        run->second.own_traced_share = share->second;
        facts.grid_wait_share = std::max(facts.grid_wait_share, 1 - share->second);
      }
    }
  }
}

bool LaunchesKernels(const Symbol& kernel) {
  if (kernel.function == nullptr) return false;
  std::vector<uint32_t> pending = kernel.function->callees;
  for (std::set<uint32_t> seen; !pending.empty();) {
    const uint32_t index = pending.back();
    pending.pop_back();
    if (!seen.insert(index).second) continue;
    // The device runtime is linked into the cubin, under names such as __cudaCDP2LaunchDeviceV2.
    const symbolize::Function& callee = kernel.cubin->functions()[index];
    if (callee.name.starts_with("__cudaCDP") && absl::StrContains(callee.name, "Launch"))
      return true;
    pending.insert(pending.end(), callee.callees.begin(), callee.callees.end());
  }
  return false;
}

}  // namespace

void TakeOutGridWaits(const std::vector<const recording::Process*>& processes, Symbols& symbols,
                      KernelsByKey& kernels) {
  std::map<Place, std::vector<Waiter>> waiters;
  for (auto& [key, facts] : kernels) {
    facts.grid_wait_share = RemoveWaitingSamples(key, symbols, facts);
    if (facts.grid_wait_share == 0) continue;
    for (auto& [place, run] : facts.runs) {
      waiters[place].push_back({&run, run.sm_cycles * facts.grid_wait_share, FilledSms(run)});
      run.samples *= 1 - facts.grid_wait_share;
      run.sm_cycles *= 1 - facts.grid_wait_share;
    }
  }
  TrimTracedTimes(processes, symbols, kernels);
  if (waiters.empty()) return;
  std::map<Place, std::vector<Run*>> producers;
  for (auto& [key, facts] : kernels) {
    if (!HasInstruction(key, kLetOthersStart, symbols)) continue;
    for (auto& [place, run] : facts.runs) producers[place].push_back(&run);
  }
  for (const auto& [place, waiting] : waiters) CreditProducers(waiting, producers[place]);
}

void MarkParents(Symbols& symbols, KernelsByKey& kernels) {
  for (auto& [key, facts] : kernels) {
    if (!LaunchesKernels(symbols.Find(key))) continue;
    for (auto& [place, run] : facts.runs) run.has_children = true;
  }
}

}  // namespace warpline::attribution
