#include "sampling/registry/kernel_table.h"

#include <algorithm>
#include <array>
#include <random>

#include "base/clock.h"
#include "cuda/calls.h"

namespace warpline::sampling {
namespace {

void AddDuration(recording::Durations& durations, uint64_t ns) {
  ++durations.count;
  durations.total_ns += ns;
  durations.total_squared_ns += static_cast<double>(ns) * static_cast<double>(ns);
}

// A pair of events costs the host and the GPU a few microseconds each.
constexpr double kLeastProbability = 1.0 / 1024;

double TimingProbability(double mean_ns) {
  constexpr double kTooShortNs = 20e3;  // Such kernels' times are estimated from samples.
  constexpr double kAlwaysNs = 2e6;
  return mean_ns < kTooShortNs ? kLeastProbability : std::min(1.0, mean_ns / kAlwaysNs);
}

// Only short kernels get through thousands of launches before the first reading is in.
double ProbabilityUntilKnown(uint64_t launches) {
  return std::clamp(32 / static_cast<double>(launches), kLeastProbability, 1.0 / 32);
}

uint64_t NewVersion() {
  static constinit std::atomic<uint64_t> last = 0;
  return ++last;
}

struct RecentHandle {
  uint64_t version = 0;
  std::pair<CUcontext, const void*> key;
  KernelTable::Handle handle;

  bool Holds(std::pair<CUcontext, const void*> wanted, uint64_t current) const {
    return version == current && key == wanted;
  }
};

RecentHandle& RecentSlot(const void* handle) {
  static constinit thread_local std::array<RecentHandle, 509> slots;
  return slots[reinterpret_cast<uintptr_t>(handle) % slots.size()];
}

}  // namespace

double Tally::ChooseToTime() const {
  constexpr uint64_t kFirstOfShape = 2;
  double probability = timing_probability_;
  if (launches() < kFirstOfShape) return 1;
  if (probability == 0) probability = ProbabilityUntilKnown(launches());
  thread_local std::minstd_rand random(NowNs());
  return static_cast<double>(random()) <= probability * std::minstd_rand::max() ? probability : 0;
}

bool Tally::IsKnownToBeShort() const {
  constexpr double kShortNs = 50e3;
  const double probability = timing_probability_;
  return probability != 0 && probability < TimingProbability(kShortNs);
}

Kernel::ShapeTotals& Kernel::TotalsOf(const recording::Shape& shape) {
  auto entry = shapes_.find(shape);
  if (entry == shapes_.end()) {
    entry = shapes_.try_emplace(shapes_.size() < kMaxShapes ? shape : recording::Shape{}).first;
  }
  if (RecentTally(entry->first) == nullptr)
    recent_[next_recent_++ % recent_.size()].store(&*entry, std::memory_order_release);
  return entry->second;
}

void Kernel::AddToPending(const recording::Shape& shape, ShapeTotals& totals, uint64_t count,
                          bool in_graph) {
  changed_ = true;
  totals.pending.count += count;
  totals.pending.blocks += count * cuda::Blocks(shape);
  if (in_graph) totals.pending.in_graphs += count;
}

KernelTable::KernelTable(const Selector& selector) : selector_(selector), version_(NewVersion()) {}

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
  const MutexLock lock(mutex_);
  return NameOfLocked(mangled);
}

KernelTable::Handle KernelTable::Find(CUcontext context, const void* handle, const char* mangled) {
  const std::pair key(context, handle);
  RecentHandle& recent = RecentSlot(handle);
  if (recent.Holds(key, version_)) return recent.handle;
  const MutexLock lock(mutex_);
  auto known = handles_.find(key);
  if (known == handles_.end()) {
    if (mangled == nullptr) return {};
    known = handles_.emplace(key, Handle{&NameOfLocked(mangled)}).first;
  }
  recent = {version_, key, known->second};
  return known->second;
}

Kernel* KernelTable::FindRecent(CUcontext context, const void* handle) const {
  const RecentHandle& recent = RecentSlot(handle);
  return recent.Holds({context, handle}, version_) ? recent.handle.kernel : nullptr;
}

void KernelTable::Bind(CUcontext context, const void* handle, Kernel& kernel) {
  const MutexLock lock(mutex_);
  if (const auto known = handles_.find({context, handle}); known != handles_.end()) {
    known->second.kernel = &kernel;
    version_ = NewVersion();
  }
}

void KernelTable::ForgetHandlesOf(recording::CubinId cubin) {
  const MutexLock lock(mutex_);
  absl::erase_if(handles_, [&](const auto& entry) {
    const Kernel* const kernel = entry.second.kernel;
    return kernel == nullptr || kernel->key.cubin == cubin ||
           kernel->key.cubin == recording::kUnknownCubin;
  });
  version_ = NewVersion();
}

void KernelTable::ForgetHandlesIn(CUcontext context) {
  const MutexLock lock(mutex_);
  absl::erase_if(handles_, [&](const auto& entry) { return entry.first.first == context; });
  version_ = NewVersion();
}

void KernelTable::ForgetAllHandles() {
  const MutexLock lock(mutex_);
  handles_.clear();
  version_ = NewVersion();
}

Kernel& KernelTable::Get(uint32_t gpu, recording::CubinId cubin, const Name& name) {
  const recording::FunctionKey key{cubin, name.mangled};
  const MutexLock lock(mutex_);
  return kernels_.try_emplace({gpu, key}, gpu, key).first->second;
}

bool KernelTable::IsUnwanted(const std::string& mangled) {
  const MutexLock lock(mutex_);
  const auto known = names_.find(mangled);
  return known != names_.end() && !known->second.matches;
}

Tally* KernelTable::FindTally(Kernel& kernel, const recording::Shape& shape) {
  if (Tally* tally = kernel.RecentTally(shape)) return tally;
  const MutexLock lock(mutex_);
  kernel.TotalsOf(shape);
  return kernel.RecentTally(shape);
}

double KernelTable::ChooseToTime(Kernel& kernel, const recording::Shape& shape) {
  if (!kernel.familiar()) return 1;
  const Tally* tally = kernel.RecentTally(shape);
  if (tally == nullptr) {
    const MutexLock lock(mutex_);
    tally = &kernel.TotalsOf(shape).tally;
  }
  return tally->ChooseToTime();
}

void KernelTable::AddLaunches(Kernel& kernel, const recording::Shape& shape, const Batch& batch) {
  const MutexLock lock(mutex_);
  Kernel::ShapeTotals& totals = kernel.TotalsOf(shape);
  kernel.AddToPending(shape, totals, batch.count, batch.in_graph);
  totals.pending.unsampled += batch.unsampled;
  if (batch.traced_ns) AddDuration(totals.pending.traced, *batch.traced_ns);
}

KernelTable::Tallied KernelTable::AddLaunch(Kernel& kernel, const recording::Shape& shape,
                                            bool sampled, bool traced) {
  if (Tally* tally = sampled && !traced ? kernel.RecentTally(shape) : nullptr) {
    return {tally, tally->AddSampledLaunch()};
  }
  const MutexLock lock(mutex_);
  Kernel::ShapeTotals& totals = kernel.TotalsOf(shape);
  ++totals.tally.totalled_;
  totals.tally.traced_ = traced;
  if (!traced) {
    kernel.AddToPending(shape, totals, 1, false);
    totals.pending.unsampled += sampled ? 0 : 1;
  }
  return {kernel.RecentTally(shape), totals.tally.AddSampledLaunch()};
}

uint64_t KernelTable::TracedLaunches() {
  uint64_t launches = 0;
  const MutexLock lock(mutex_);
  for (const auto& [key, kernel] : kernels_) {
    for (const auto& [shape, totals] : kernel.shapes_)
      launches += totals.tally.traced() ? totals.tally.launches() : 0;
  }
  return launches;
}

void KernelTable::NoteAvailableSms(Kernel& kernel, const recording::Shape& shape,
                                   std::optional<uint32_t> limit) {
  const MutexLock lock(mutex_);
  Kernel::ShapeTotals& totals = kernel.TotalsOf(shape);
  (limit ? totals.ran_on_some_sms : totals.ran_on_all_sms) = true;
  if (!totals.ran_on_some_sms) return;
  totals.pending.sms =
      std::max(totals.pending.sms, totals.ran_on_all_sms ? UINT32_MAX : limit.value_or(0));
}

void KernelTable::NoteCapture(const Name& name, std::optional<uint32_t> limit) {
  const MutexLock lock(mutex_);
  uint32_t& widest = captured_sms_[name.mangled];
  widest = std::max(widest, limit.value_or(UINT32_MAX));
}

void KernelTable::NoteNode(Kernel& kernel, const recording::Shape& shape) {
  std::optional<uint32_t> limit;
  {
    const MutexLock lock(mutex_);
    const auto found = captured_sms_.find(kernel.key.name);
    if (found != captured_sms_.end() && found->second != UINT32_MAX) limit = found->second;
  }
  NoteAvailableSms(kernel, shape, limit);
}

void KernelTable::AddReading(const Reading& reading) {
  const MutexLock lock(mutex_);
  Kernel::ShapeTotals& totals = reading.kernel->TotalsOf(reading.shape);
  reading.kernel->changed_ = true;
  ++totals.readings;
  totals.readings_ns += reading.ns;
  totals.tally.timing_probability_ = TimingProbability(static_cast<double>(totals.readings_ns) /
                                                       static_cast<double>(totals.readings));
  if (reading.alone) AddDuration(totals.pending.timed_alone, reading.ns);
  if (reading.in_front_ns) AddDuration(totals.pending.timed_in_front, *reading.in_front_ns);
  if (reading.rough) return AddDuration(totals.pending.timed_roughly, reading.ns);
  AddDuration(totals.pending.timed, reading.ns);
  if (reading.site != nullptr) reading.site->AddTime(reading.in_front_ns.value_or(reading.ns));
  const double weight = 1 / reading.probability - 1;
  totals.pending.stand_in_weight += weight;
  totals.pending.stand_in_ns += weight * static_cast<double>(reading.ns);
}

std::vector<const Kernel*> KernelTable::Take(recording::Process& process) {
  std::vector<const Kernel*> changed;
  const MutexLock lock(mutex_);
  for (auto& [key, kernel] : kernels_) {
    for (auto& [shape, totals] : kernel.shapes_) {
      const uint64_t launches = totals.tally.launches();
      const uint64_t added = launches - std::exchange(totals.tally.totalled_, launches);
      if (added != 0 && !totals.tally.traced()) kernel.AddToPending(shape, totals, added, false);
    }
    if (!std::exchange(kernel.changed_, false)) continue;
    auto& launches = process.gpus[kernel.gpu].launches[kernel.key];
    for (auto& [shape, totals] : kernel.shapes_) {
      if (totals.pending != recording::Launches{}) {
        launches[shape] = std::exchange(totals.pending, {});
      }
    }
    changed.push_back(&kernel);
  }
  return changed;
}

}  // namespace warpline::sampling
