#include "attribution/gather/kernel_facts.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "attribution/gather/callees.h"
#include "attribution/gather/counted_launch.h"
#include "attribution/gather/dependent_grids.h"
#include "attribution/gather/unnamed_callees.h"
#include "recording/merge.h"

namespace warpline::attribution {
namespace {

using recording::CubinId;
using recording::FunctionKey;
using recording::kUnknownCubin;

using CubinsByName = std::map<std::string_view, std::set<CubinId>>;

std::vector<recording::SiteLaunches> CallersOf(const recording::Gpu& gpu, const FunctionKey& key,
                                               const recording::Shape& shape) {
  std::vector<recording::SiteLaunches> callers;
  for (auto site = gpu.sites.lower_bound({key, shape});
       site != gpu.sites.end() && site->first.kernel == key && site->first.shape == shape; ++site) {
    callers.push_back(site->second);
  }
  return callers;
}

class Gatherer {
 public:
  Gatherer(const recording::Recording& recording,
           const std::vector<const recording::Process*>& processes, const SamplingOutcome& sampling,
           Symbols& symbols)
      : recording_(recording), processes_(processes), sampling_(sampling), symbols_(symbols) {}

  KernelsByKey Gather() && {
    for (const auto& [key, samples] : recording_.samples) NoteName(key.function);
    for (const auto& [counted_key, counted] : recording_.counts) {
      NoteName(counted_key.kernel);
      for (const auto& [key, counts] : counted.functions) NoteName(key);
    }
    ForEachGpu([&](Place, const recording::Gpu& gpu) {
      for (const auto& [key, shapes] : gpu.launches) NoteName(key);
    });
    ForEachGpu([&](Place place, const recording::Gpu& gpu) { AddLaunches(place, gpu); });
    AddSamples();
    for (const auto& [key, counted] : recording_.counts) {
      if (KernelFacts* kernel = FindKernel(key.kernel)) kernel->candidates.push_back(&counted);
    }
    for (const auto& [key, reason] : recording_.uncounted) {
      if (KernelFacts* kernel = FindKernel(key)) kernel->uncounted = reason;
    }
    for (const auto& [key, counters] : recording_.counters) {
      KernelFacts* const kernel = FindKernel(key);
      if (kernel == nullptr) continue;
      if (kernel->counters) {
        recording::MergeCounters(*kernel->counters, counters);
      } else {
        kernel->counters = counters;
      }
    }
    MarkIncompleteRuns();
    TakeOutGridWaits(processes_, symbols_, kernels_);
    MarkParents(symbols_, kernels_);
    ShareForeignSamples();
    ChooseCountedLaunches();
    ShareCallees(std::move(callees_), symbols_, kernels_);
    AllowForUnnamedCallees(ForeignSamples(), symbols_, kernels_);
    AllowForUnnamedGraphNodes(sampling_, kernels_);
    ChooseCountedLaunches();  // The callees' samples may have changed the times of the shapes.
    return std::move(kernels_);
  }

 private:
  template <typename Visit>
  void ForEachGpu(Visit visit) const {
    for (uint32_t i = 0; i < processes_.size(); ++i) {
      for (const auto& [ordinal, gpu] : processes_[i]->gpus) visit(Place{i, ordinal}, gpu);
    }
  }

  void ChooseCountedLaunches() {
    for (auto& [key, kernel] : kernels_) ChooseCountedLaunch(kernel);
  }

  void NoteName(const FunctionKey& key) {
    if (key.cubin != kUnknownCubin) cubins_that_ran_[key.name].insert(key.cubin);
  }

  // Fills in the cubin of `key` if that is unknown and only one cubin has a function of its name.
  FunctionKey Resolve(const FunctionKey& key) {
    if (key.cubin != kUnknownCubin) return key;
    if (!cubins_that_ran_.contains(key.name) && !indexed_) IndexCubins();
    for (const CubinsByName* index : {&cubins_that_ran_, &cubins_that_define_}) {
      const auto found = index->find(key.name);
      if (found == index->end()) continue;
      return found->second.size() == 1 ? FunctionKey{*found->second.begin(), key.name} : key;
    }
    return key;
  }

  void IndexCubins() {
    indexed_ = true;
    for (const auto& [id, image] : recording_.cubins) {
      const symbolize::Cubin* cubin = symbols_.Open(id);
      if (cubin == nullptr) continue;
      for (const symbolize::Function& function : cubin->functions()) {
        if (function.is_kernel) cubins_that_define_[function.name].insert(id);
      }
    }
  }

  KernelFacts* FindKernel(const FunctionKey& key) {
    const auto found = kernels_.find(Resolve(key));
    return found == kernels_.end() ? nullptr : &found->second;
  }

  // Some launches are known only by their kernel's name. This returns the sampled kernels of that
  // name, by cubin and with their SM cycles. It leaves out those that have launches of their own,
  // unless all have.
  std::map<CubinId, double> SampledKernelsNamed(const std::string& name,
                                                const recording::Gpu& gpu) const {
    std::map<CubinId, double> all;
    std::map<CubinId, double> unlaunched;
    const auto cubins = cubins_that_ran_.find(name);
    if (cubins == cubins_that_ran_.end()) return all;
    for (const CubinId cubin : cubins->second) {
      const auto busy = gpu.busy.find({cubin, name});
      if (busy == gpu.busy.end() || busy->second.sm_cycles == 0) continue;
      all[cubin] = static_cast<double>(busy->second.sm_cycles);
      if (!gpu.launches.contains(busy->first)) unlaunched[cubin] = all[cubin];
    }
    return unlaunched.empty() ? all : unlaunched;
  }

  // The trace also shows the streams that a graph's branches run in.
  bool HadSeveralStreams(Place place, const recording::Gpu& gpu) const {
    if (gpu.several_streams) return true;
    std::optional<uint32_t> first;
    for (const recording::Activity& each : processes_[place.first]->activities) {
      if (each.kind != recording::Activity::Kind::kKernel || each.gpu != place.second) continue;
      if (first && *first != each.stream) return true;
      first = each.stream;
    }
    return false;
  }

  void AddLaunches(Place place, const recording::Gpu& gpu) {
    const bool several_streams = HadSeveralStreams(place, gpu);
    for (const auto& [key, shapes] : gpu.launches) {
      std::map<CubinId, double> owners;
      if (key.cubin == kUnknownCubin) owners = SampledKernelsNamed(key.name, gpu);
      if (owners.empty()) owners[Resolve(key).cubin] = 1;
      double sum = 0;
      for (const auto& [cubin, weight] : owners) sum += weight;
      for (const auto& [cubin, weight] : owners) {
        Run& run = kernels_[{cubin, key.name}].runs[place];
        run.gpu = &gpu;
        run.several_streams = several_streams;
        for (const auto& [shape, launches] : shapes) {
          run.shapes.push_back({shape, launches, weight / sum, key.cubin == kUnknownCubin,
                                CallersOf(gpu, key, shape)});
        }
      }
    }
  }

  // A sampled function that was never seen launched is taken to be a kernel, unless its cubin or a
  // kernel's counts show that it is a callee.
  KernelFacts& OwnerOfSamples(const FunctionKey& key) {
    if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
    const symbolize::Function* function = symbols_.Find(key).function;
    const bool is_callee =
        function != nullptr ? !function->is_kernel : counted_callees_.contains(key);
    return is_callee ? callees_[key] : kernels_[key];
  }

  void AddSamples() {
    for (const auto& [counted_key, counted] : recording_.counts) {
      for (const auto& [key, counts] : counted.functions) {
        if (key.name != counted_key.kernel.name) counted_callees_.insert(key);
      }
    }
    for (const auto& [key, samples] : recording_.samples) {
      OwnerOfSamples(key.function).samples.push_back({key.period, &samples});
    }
    ForEachGpu([&](Place place, const recording::Gpu& gpu) {
      for (const auto& [key, busy] : gpu.busy) {
        Run& run = OwnerOfSamples(key).runs[place];
        run.gpu = &gpu;
        run.samples += static_cast<double>(busy.samples);
        run.sm_cycles += static_cast<double>(busy.sm_cycles);
      }
    });
  }

  void MarkIncompleteRuns() {
    for (auto& [key, kernel] : kernels_) {
      for (auto& [place, run] : kernel.runs) run.samples_complete = sampling_.IsComplete(*run.gpu);
    }
  }

  double ForeignSamples() const { return static_cast<double>(sampling_.foreign_samples()); }

  // Tracing adds code to each block, and its samples belong to no kernel. That code runs once for
  // each block, and warps queue in it for longer in a longer kernel. So a run is given its share of
  // those samples by blocks or by time, whichever is larger.
  void ShareForeignSamples() {
    struct Traced {
      Run* run = nullptr;
      double ns = 0;
      double blocks = 0;
    };
    std::vector<Traced> runs;
    Traced all;
    for (auto& [key, kernel] : kernels_) {
      for (auto& [place, run] : kernel.runs) {
        Traced one{&run};
        for (const auto& [shape, launches, share, by_name, callers] : run.shapes) {
          one.ns += share * static_cast<double>(launches.traced.total_ns);
          one.blocks += share * static_cast<double>(launches.blocks);
        }
        if (one.ns == 0) continue;
        runs.push_back(one);
        all.ns += one.ns;
        all.blocks += one.blocks;
      }
    }
    const double foreign = ForeignSamples();
    for (const auto& [run, ns, blocks] : runs) {
      run->trace_cycles = foreign * run->CyclesPerSample() *
                          std::max(ns / all.ns, blocks / std::max(1.0, all.blocks));
    }
  }

  const recording::Recording& recording_;
  const std::vector<const recording::Process*>& processes_;
  const SamplingOutcome& sampling_;
  Symbols& symbols_;
  CubinsByName cubins_that_ran_;
  CubinsByName cubins_that_define_;
  bool indexed_ = false;
  std::set<FunctionKey> counted_callees_;
  KernelsByKey kernels_;
  KernelsByKey callees_;
};

}  // namespace

std::vector<SampleSet> KernelFacts::AllSamples() const {
  std::vector<SampleSet> all = samples;
  for (const auto& [callee, by_period] : callee_samples) {
    for (const auto& [period, shared] : by_period) all.push_back({period, &shared});
  }
  return all;
}

KernelsByKey GatherKernels(const recording::Recording& recording,
                           const std::vector<const recording::Process*>& processes,
                           const SamplingOutcome& sampling, Symbols& symbols) {
  return Gatherer(recording, processes, sampling, symbols).Gather();
}

}  // namespace warpline::attribution
