#include "sampling/kernel_table.h"

#include <algorithm>

#include "sampling/calls.h"

namespace warpline::sampling {
namespace {

void AddDuration(recording::Durations& durations, uint64_t ns) {
  ++durations.count;
  durations.total_ns += ns;
  durations.total_squared_ns += static_cast<double>(ns) * static_cast<double>(ns);
}

// A pair of events costs the host and the GPU a few microseconds each.
double TimingProbability(uint64_t readings, uint64_t readings_ns) {
  constexpr double kUntilKnown = 1.0 / 32;
  constexpr double kLeast = 1.0 / 1024;
  constexpr double kTooShortNs = 20e3;  // Such kernels' times are estimated from samples.
  constexpr double kAlwaysNs = 2e6;
  if (readings == 0) return kUntilKnown;
  const double mean_ns = static_cast<double>(readings_ns) / static_cast<double>(readings);
  return mean_ns < kTooShortNs ? kLeast : std::min(1.0, mean_ns / kAlwaysNs);
}

}  // namespace

Kernel::ShapeTotals& Kernel::TotalsOf(const recording::Shape& shape) {
  if (const auto known = shapes_.find(shape); known != shapes_.end()) return known->second;
  return shapes_[shapes_.size() < kMaxShapes ? shape : recording::Shape{}];
}

const KernelTable::Name& KernelTable::NameOfLocked(std::string_view mangled) {
  const auto [entry, added] = names_.try_emplace(absl::string_view(mangled.data(), mangled.size()));
  if (added) {
    entry->second = {entry->first, selector_.Matches(entry->first)};
    if (mangled.find("ncclDevKernel") != std::string_view::npos ||
        mangled.find("ncclKernel") != std::string_view::npos) {
      saw_collective_ = true;
    }
  }
  return entry->second;
}

const KernelTable::Name& KernelTable::NameOf(std::string_view mangled) {
  const std::lock_guard lock(mutex_);
  return NameOfLocked(mangled);
}

KernelTable::Handle KernelTable::Find(CUcontext context, const void* handle, const char* mangled) {
  const std::lock_guard lock(mutex_);
  const auto known = handles_.find({context, handle});
  if (known != handles_.end()) return known->second;
  if (mangled == nullptr) return {};
  return handles_[{context, handle}] = {&NameOfLocked(mangled)};
}

void KernelTable::Bind(CUcontext context, const void* handle, Kernel& kernel) {
  const std::lock_guard lock(mutex_);
  if (const auto known = handles_.find({context, handle}); known != handles_.end()) {
    known->second.kernel = &kernel;
  }
}

void KernelTable::ForgetHandles() {
  const std::lock_guard lock(mutex_);
  handles_.clear();
}

Kernel& KernelTable::Get(uint32_t gpu, recording::CubinId cubin, const Name& name) {
  const recording::FunctionKey key{cubin, name.mangled};
  const std::lock_guard lock(mutex_);
  return kernels_.try_emplace({gpu, key}, gpu, key).first->second;
}

bool KernelTable::IsUnwanted(const std::string& mangled) {
  const std::lock_guard lock(mutex_);
  const auto known = names_.find(mangled);
  return known != names_.end() && !known->second.matches;
}

double KernelTable::ChooseToTime(Kernel& kernel, const recording::Shape& shape) {
  constexpr uint64_t kFirstOfKernel = 9;
  constexpr uint64_t kFirstOfShape = 2;
  if (kernel.direct_launches.load(std::memory_order_relaxed) < kFirstOfKernel) return 1;
  const std::lock_guard lock(mutex_);
  const Kernel::ShapeTotals& totals = kernel.TotalsOf(shape);
  if (totals.launches < kFirstOfShape) return 1;
  const double probability = TimingProbability(totals.readings, totals.readings_ns);
  return static_cast<double>(random_()) <= probability * std::minstd_rand::max() ? probability : 0;
}

void KernelTable::AddLaunches(Kernel& kernel, const recording::Shape& shape, const Batch& batch) {
  const std::lock_guard lock(mutex_);
  Kernel::ShapeTotals& totals = kernel.TotalsOf(shape);
  kernel.changed_ = true;
  totals.pending.count += batch.count;
  totals.pending.unsampled += batch.unsampled;
  totals.pending.blocks += batch.count * Blocks(shape);
  (batch.in_graph ? totals.pending.in_graphs : totals.launches) += batch.count;
  if (batch.traced_ns) AddDuration(totals.pending.traced, *batch.traced_ns);
}

void KernelTable::AddReading(const Reading& reading) {
  const std::lock_guard lock(mutex_);
  Kernel::ShapeTotals& totals = reading.kernel->TotalsOf(reading.shape);
  reading.kernel->changed_ = true;
  ++totals.readings;
  totals.readings_ns += reading.ns;
  if (reading.alone) AddDuration(totals.pending.timed_alone, reading.ns);
  if (reading.rough) return AddDuration(totals.pending.timed_roughly, reading.ns);
  AddDuration(totals.pending.timed, reading.ns);
  const double weight = 1 / reading.probability - 1;
  totals.pending.stand_in_weight += weight;
  totals.pending.stand_in_ns += weight * static_cast<double>(reading.ns);
}

void KernelTable::Take(recording::Process& process,
                       const std::function<void(const Kernel&)>& changed) {
  const std::lock_guard lock(mutex_);
  for (auto& [key, kernel] : kernels_) {
    if (!std::exchange(kernel.changed_, false)) continue;
    auto& launches = process.gpus[kernel.gpu].launches[kernel.key];
    for (auto& [shape, totals] : kernel.shapes_) {
      if (totals.pending != recording::Launches{}) {
        launches[shape] = std::exchange(totals.pending, {});
      }
    }
    changed(kernel);
  }
}

}  // namespace warpline::sampling
