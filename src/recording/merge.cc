#include "recording/merge.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

namespace warpline::recording {
namespace {

void Add(uint64_t& into, uint64_t later) { into += later; }

void Add(SampleCount& into, const SampleCount& later) {
  into.samples += later.samples;
  into.not_issued += later.not_issued;
}

void Add(BusyTime& into, const BusyTime& later) {
  into.samples += later.samples;
  into.sm_cycles += later.sm_cycles;
}

void Add(Durations& into, const Durations& later) {
  into.count += later.count;
  into.total_ns += later.total_ns;
  into.total_squared_ns += later.total_squared_ns;
}

void Add(Launches& into, const Launches& later) {
  into.count += later.count;
  into.in_graphs += later.in_graphs;
  into.unsampled += later.unsampled;
  into.blocks += later.blocks;
  Add(into.traced, later.traced);
  Add(into.timed, later.timed);
  into.stand_in_weight += later.stand_in_weight;
  into.stand_in_ns += later.stand_in_ns;
  Add(into.timed_roughly, later.timed_roughly);
  Add(into.timed_alone, later.timed_alone);
  Add(into.timed_in_front, later.timed_in_front);
  into.sms = std::max(into.sms, later.sms);
}

void Add(SiteLaunches& into, const SiteLaunches& later) {
  into.count += later.count;
  into.seen += later.seen;
  into.timed += later.timed;
  into.timed_ns += later.timed_ns;
}

void Add(HostFrame& into, HostFrame& later) {
  if (into.text < later.text) into.text = std::move(later.text);
}

void Add(CountedLaunch& into, CountedLaunch& later) {
  if (later.launches >= into.launches) into = std::move(later);
}

void Add(std::optional<uint64_t>& into, const std::optional<uint64_t>& later) {
  into = into && later ? std::optional(*into + *later) : std::nullopt;
}

void Add(KernelCounters& into, const KernelCounters& later) {
  into.ns += later.ns;
  into.samples += later.samples;
  into.launch_millionths += later.launch_millionths;
  Add(into.dram_read_bytes, later.dram_read_bytes);
  Add(into.dram_written_bytes, later.dram_written_bytes);
  Add(into.l2_sectors, later.l2_sectors);
  Add(into.l1_sectors, later.l1_sectors);
  Add(into.tensor_busy_ns, later.tensor_busy_ns);
}

void Add(Gpu& into, Gpu& later);
void Add(Process& into, Process& later);

template <typename Key, typename Value>
void Add(std::map<Key, Value>& into, std::map<Key, Value>& later) {
  into.merge(later);  // Leaves behind the keys that both have.
  for (auto& [key, value] : later) Add(into.find(key)->second, value);
}

void Add(Gpu& into, Gpu& later) {
  if (!later.device.name.empty()) into.device = std::move(later.device);
  into.period = std::max(into.period, later.period);
  into.clock_readings += later.clock_readings;
  into.clock_total_khz += later.clock_total_khz;
  into.several_streams |= later.several_streams;
  Add(into.busy, later.busy);
  Add(into.launches, later.launches);
  Add(into.sites, later.sites);
}

void Add(Process& into, Process& later) {
  into.info = std::move(later.info);
  into.setup_ns += later.setup_ns;
  into.counting_ns += later.counting_ns;
  into.counting_windows += later.counting_windows;
  Add(into.gpus, later.gpus);
  into.names.merge(later.names);
  into.activities.insert(into.activities.end(), later.activities.begin(), later.activities.end());
}

}  // namespace

void Merge(Recording& into, Recording later) {
  Add(into.processes, later.processes);
  into.cubins.merge(later.cubins);
  Add(into.samples, later.samples);
  Add(into.counts, later.counts);
  for (const auto& [kernel, reason] : later.uncounted) into.uncounted[kernel] = reason;
  Add(into.counters, later.counters);
  into.sources.merge(later.sources);
  into.cubin_notes.merge(later.cubin_notes);
  Add(into.losses, later.losses);
  into.problems.merge(later.problems);
  Add(into.host_frames, later.host_frames);
  into.host_stacks.merge(later.host_stacks);
}

void MergeCounts(Recording& into, const FunctionKey& kernel, CountedLaunch later) {
  CountKey key{kernel, later.source, later.shape};
  std::map<CountKey, CountedLaunch> one;
  one.emplace(std::move(key), std::move(later));
  Add(into.counts, one);
}

void MergeSiteLaunches(SiteLaunches& into, const SiteLaunches& later) { Add(into, later); }

void MergeCounters(KernelCounters& into, const KernelCounters& later) { Add(into, later); }

}  // namespace warpline::recording
