#include "advice/caches.h"

#include <algorithm>
#include <cmath>

#include "advice/load.h"
#include "advice/occupancy.h"

namespace warpline::advice {
namespace {

// The L1 cache has what shared memory leaves of their common store, which is this much larger than
// the most that can be shared memory.
constexpr double kL1BeyondShared = 28 << 10;
// Data that all SMs read is kept in both halves of a large L2 cache.
constexpr double kSharedPartOfL2 = 0.5;
// Of data that is this much larger than the L2 cache, a launch finds next to nothing there.
constexpr double kFlushesL2 = 1.2;

// The share of an access's sectors that come back after more than `bytes`.
double RepeatedBeyond(const model::Reuse& reuse, double bytes) {
  double beyond = 0;
  for (size_t i = 0; i < reuse.repeated.size(); ++i) {
    // A class reaches from half its distance to the whole.
    const auto distance = static_cast<double>(recording::studied::DistanceBytes(i));
    beyond += reuse.repeated[i] * std::clamp(2 * (distance - bytes) / distance, 0.0, 1.0);
  }
  return beyond;
}

}  // namespace

std::optional<double> SectorsOf(const model::Instruction& instruction) {
  const model::Counts& counts = instruction.cost.counts;
  const std::optional<uint64_t> count =
      counts[IsBulkCopy(instruction) ? model::kBulkCopyBytes : model::kGlobalSectors];
  if (!count) return std::nullopt;
  return static_cast<double>(*count) / (IsBulkCopy(instruction) ? kSectorBytes : 1);
}

std::map<uint32_t, Reach> ModelCaches(const model::Kernel& kernel, const Device& device) {
  const std::optional<Occupancy> occupancy =
      kernel.counted ? OccupancyOf(kernel.counted->shape, kernel.resources, device) : std::nullopt;
  if (!occupancy || device.l2_bytes == 0) return {};
  const double shared_bytes =
      kernel.counted->shape.dynamic_shared_bytes +
      static_cast<double>(kernel.resources.value_or(Resources{}).static_shared_bytes);
  const double l1_bytes = kL1BeyondShared + device.shared_bytes_per_sm -
                          shared_bytes * occupancy->warps / occupancy->warps_per_block;
  const auto bytes_of = [&](const model::Reuse& reuse) {
    return kSectorBytes * SectorsOf(kernel.instructions[reuse.instruction]).value_or(0);
  };
  double footprint = 0;
  double span = 0;
  for (const model::Reuse& reuse : kernel.reuse) {
    footprint += reuse.distinct * bytes_of(reuse);
    span += reuse.shared_span * bytes_of(reuse);
  }
  const bool flushes_l2 = footprint > kFlushesL2 * device.l2_bytes;
  const double l2_bytes = kSharedPartOfL2 * device.l2_bytes;

  std::map<uint32_t, Reach> reaches;
  for (const model::Reuse& reuse : kernel.reuse) {
    const model::Instruction& instruction = kernel.instructions[reuse.instruction];
    const bool shared = reuse.shared_span > 0;
    Reach reach{.least_dram = reuse.distinct,
                .most_dram = reuse.distinct,
                .distinct = reuse.distinct,
                .fresh = reuse.fresh};
    // Only plain loads, which have a size, go through the L1 cache.
    if (instruction.operation == Operation::kGlobalLoad && instruction.access_bytes > 0) {
      reach.l2 = reuse.fresh + RepeatedBeyond(reuse, l1_bytes / occupancy->warps);
      const bool read_by_all = reuse.shared_span > 0.99 * reuse.distinct;
      if (read_by_all && span < l1_bytes / 2) {
        reach.l2 = std::min(reach.l2, reuse.distinct * occupancy->busy_sms);
      }
    }
    if (shared && span > l2_bytes) {
      // Blocks that run together share it, but each wave of them may have to fetch it again.
      constexpr double kDrift = 2;
      const double waves = occupancy->blocks / (occupancy->blocks_per_sm * occupancy->busy_sms);
      reach.most_dram = reuse.distinct * std::max(1.0, kDrift * std::ceil(waves));
    } else if (!shared && footprint > l2_bytes) {
      const double warps = occupancy->warps * occupancy->busy_sms;
      reach.least_dram += RepeatedBeyond(reuse, 2.0 * device.l2_bytes / warps);
      reach.most_dram += RepeatedBeyond(reuse, l2_bytes / warps);
    }
    if (!flushes_l2) reach.least_dram = 0;
    reach.least_dram = std::min(reach.least_dram, reach.l2);
    reach.most_dram = std::clamp(reach.most_dram, reach.least_dram, reach.l2);
    reaches[reuse.instruction] = reach;
  }
  return reaches;
}

}  // namespace warpline::advice
