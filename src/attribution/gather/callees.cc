#include "attribution/gather/callees.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "attribution/gather/counted_launch.h"
#include "attribution/model/apportion.h"

namespace warpline::attribution {
namespace {

// A kernel that may have called a function.
struct CallingKernel {
  const recording::FunctionKey* key = nullptr;
  KernelFacts* facts = nullptr;
  double own_cycles = 0;
  // The SM cycles that its measured time leaves for other functions.
  std::optional<double> spare_cycles;
  double counted_launches = 0;  // How many launches like the counted one its work amounts to.
};

CallingKernel DescribeCaller(const recording::FunctionKey& key, KernelFacts& facts) {
  CallingKernel caller{.key = &key, .facts = &facts};
  double measured_cycles = 0;
  bool measured = !facts.runs.empty();
  for (const auto& [place, run] : facts.runs) {
    const RunTime time = TimeOf(run);
    measured = measured && time.mostly_measured();
    measured_cycles += time.grid_cycles;
    caller.own_cycles += run.sm_cycles;
    if (facts.counted == nullptr) continue;
    for (const ShapeLaunches& shape : run.shapes) {
      const uint64_t count = shape.launches.count;
      const double size = Blocks(shape.shape) / Blocks(facts.counted->shape);
      caller.counted_launches +=
          static_cast<double>(count - std::min(count, shape.launches.unsampled)) * shape.share *
          (size > 0 && std::isfinite(size) ? size : 1);
    }
  }
  if (measured) caller.spare_cycles = std::max(1.0, measured_cycles - caller.own_cycles);
  return caller;
}

// The functions that a kernel calls, as far as its code and its counts tell.
std::set<recording::FunctionKey> CalledBy(const CallingKernel& caller, Symbols& symbols) {
  std::set<recording::FunctionKey> called;
  const Symbol symbol = symbols.Find(*caller.key);
  std::vector<const symbolize::Function*> pending;
  if (symbol.function != nullptr) pending.push_back(symbol.function);
  while (!pending.empty()) {
    const symbolize::Function* function = pending.back();
    pending.pop_back();
    for (const uint32_t index : function->callees) {
      const symbolize::Function& callee = symbol.cubin->functions()[index];
      if (called.insert({caller.key->cubin, callee.name}).second) pending.push_back(&callee);
    }
  }
  if (caller.facts->counted != nullptr) {
    for (const auto& [key, counts] : caller.facts->counted->functions) called.insert(key);
    for (const auto& [key, unknown] : caller.facts->counted->unknown) called.insert(key);
  }
  return called;
}

// The instructions that all of a kernel's sampled launches executed in `callee`, if that is known.
std::optional<double> ExecutedIn(const recording::FunctionKey& callee,
                                 const CallingKernel& caller) {
  if (caller.facts->counted == nullptr || caller.counted_launches == 0) return std::nullopt;
  if (HasUnknownPaths(*caller.facts->counted)) return std::nullopt;
  const auto& functions = caller.facts->counted->functions;
  const auto counts = functions.find(callee);
  if (counts == functions.end()) return 0;
  const auto by_pc = counts->second.find(recording::metric::kInstructions);
  if (by_pc == counts->second.end()) return 0;
  double executed = 0;
  for (const auto& [pc, count] : by_pc->second) executed += static_cast<double>(count);
  return executed * caller.counted_launches;
}

// Callers are weighed by their executions in the callee if all of them were counted. Failing that,
// they are weighed by their spare time if all were timed, and otherwise by their own time.
std::vector<double> WeighCallers(const recording::FunctionKey& callee,
                                 const std::vector<const CallingKernel*>& callers) {
  std::vector<std::optional<double>> executed;
  executed.reserve(callers.size());
  for (const CallingKernel* caller : callers) executed.push_back(ExecutedIn(callee, *caller));
  if (std::all_of(executed.begin(), executed.end(), [](const auto& n) { return n == 0.0; })) {
    // No counted launch ran it, so other launches must have, and the counts say nothing.
    executed.assign(callers.size(), std::nullopt);
  }
  const bool all_counted =
      std::all_of(executed.begin(), executed.end(), [](const auto& n) { return n.has_value(); });
  const bool all_timed =
      std::all_of(callers.begin(), callers.end(),
                  [](const CallingKernel* caller) { return caller->spare_cycles.has_value(); });
  std::vector<double> weights;
  for (size_t i = 0; i < callers.size(); ++i) {
    if (all_counted || executed[i] == 0.0) {
      weights.push_back(executed[i].value_or(0));
    } else {
      weights.push_back(all_timed ? callers[i]->spare_cycles.value_or(1)
                                  : callers[i]->own_cycles + 1);
    }
  }
  return weights;
}

std::map<uint32_t, recording::FunctionSamples> SumByPeriod(const std::vector<SampleSet>& sets) {
  std::map<uint32_t, recording::FunctionSamples> sums;
  for (const SampleSet& set : sets) {
    for (const auto& [reason, by_pc] : *set.samples) {
      std::map<uint32_t, recording::SampleCount>& sum = sums[set.period][reason];
      for (const auto& [pc, count] : by_pc) {
        sum[pc].samples += count.samples;
        sum[pc].not_issued += count.not_issued;
      }
    }
  }
  return sums;
}

void ShareSamples(const recording::FunctionKey& key, uint32_t period,
                  recording::FunctionSamples&& left,
                  const std::vector<const CallingKernel*>& callers,
                  const std::vector<double>& weights) {
  std::vector<model::Portion> portions = model::PortionsInTurn(weights);
  for (size_t i = 0; i < callers.size(); ++i) {
    for (auto& [reason, by_pc] : left) {
      for (auto& [pc, count] : by_pc) {
        const uint64_t samples = portions[i].Of(count.samples);
        if (samples == 0) continue;
        const uint64_t not_issued = model::Scale(count.not_issued, samples, count.samples);
        callers[i]->facts->callee_samples[key][period][reason][pc] = {samples, not_issued};
        count.samples -= samples;
        count.not_issued -= not_issued;
      }
    }
  }
}

// Busy time stays on its GPU: it goes to the callers that ran there, if any is known to have.
void ShareBusyTime(Place place, const Run& busy, const std::vector<const CallingKernel*>& callers,
                   const std::vector<double>& weights) {
  std::vector<double> here = weights;
  for (size_t i = 0; i < callers.size(); ++i) {
    if (!callers[i]->facts->runs.contains(place)) here[i] = 0;
  }
  if (std::reduce(here.begin(), here.end()) == 0) here = weights;
  const double sum = std::reduce(here.begin(), here.end());
  for (size_t i = 0; i < callers.size(); ++i) {
    if (here[i] == 0) continue;
    Run& run = callers[i]->facts->runs[place];
    run.gpu = busy.gpu;
    run.samples += busy.samples * here[i] / sum;
    run.sm_cycles += busy.sm_cycles * here[i] / sum;
  }
}

}  // namespace

void ShareCallees(KernelsByKey&& callees, Symbols& symbols, KernelsByKey& kernels) {
  if (callees.empty()) return;
  std::vector<CallingKernel> all;
  all.reserve(kernels.size());
  for (auto& [key, facts] : kernels) all.push_back(DescribeCaller(key, facts));
  std::map<recording::FunctionKey, std::vector<const CallingKernel*>> callers_of;
  std::map<recording::CubinId, std::vector<const CallingKernel*>> kernels_in;
  for (const CallingKernel& caller : all) {
    kernels_in[caller.key->cubin].push_back(&caller);
    for (const recording::FunctionKey& key : CalledBy(caller, symbols)) {
      if (callees.contains(key)) callers_of[key].push_back(&caller);
    }
  }

  for (auto& [key, callee] : callees) {
    // If no kernel calls it directly, any kernel of its cubin may have called it through a pointer.
    const auto& callers = callers_of.contains(key) ? callers_of[key] : kernels_in[key.cubin];
    if (callers.empty()) {
      kernels[key] = std::move(callee);
      continue;
    }
    const std::vector<double> weights = WeighCallers(key, callers);
    for (auto& [period, samples] : SumByPeriod(callee.samples)) {
      ShareSamples(key, period, std::move(samples), callers, weights);
    }
    for (const auto& [place, busy] : callee.runs) ShareBusyTime(place, busy, callers, weights);
  }
}

}  // namespace warpline::attribution
