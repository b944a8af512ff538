#include "emulate/study/observer.h"

#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

namespace warpline::emulate {
namespace {

namespace studied = recording::studied;

constexpr uint64_t kSectorsInLine = 4;
// A thread that walks along floats reaches a new sector once in this many reads.
constexpr uint32_t kGroupExecutions = 8;
// This bounds the memory that is used. Later accesses are taken to be like earlier ones.
constexpr size_t kMostTouches = size_t{1} << 17;
// A sector that comes back after more than this may have had to be fetched again.
constexpr double kNearBytes = 8192;

SectorRange RangeOf(uint64_t address, uint64_t bytes) {
  return {address / kSectorBytes, address / kSectorBytes + (bytes - 1) / kSectorBytes};
}

size_t DistanceClass(double bytes) {
  size_t distance_class = 0;
  while (distance_class + 1 < studied::kDistanceClasses &&
         bytes > static_cast<double>(studied::DistanceBytes(distance_class))) {
    ++distance_class;
  }
  return distance_class;
}

}  // namespace

double SectorKinds::Total() const {
  return std::accumulate(repeated.begin(), repeated.end(), fresh);
}

void SectorKinds::Add(const SectorKinds& other, double times) {
  fresh += times * other.fresh;
  for (size_t i = 0; i < repeated.size(); ++i) repeated[i] += times * other.repeated[i];
}

Observer::Group Observer::Classify(uint32_t warp, const Access& access, bool writes) {
  Lanes<uint64_t> sectors;
  auto end = sectors.begin();
  ForEachLane(access.lanes, [&](uint32_t lane) { *end++ = access.addresses[lane] / kSectorBytes; });
  std::sort(sectors.begin(), end);
  end = std::unique(sectors.begin(), end);
  // A cache gives a whole line to each sector, so the access's own lines are the least distance.
  double line_bytes = 0;
  for (auto each = sectors.begin(); each != end; ++each) {
    if (each == sectors.begin() || each[0] / kSectorsInLine != each[-1] / kSectorsInLine) {
      line_bytes += kSectorsInLine * kSectorBytes;
    }
  }

  Group one{.executions = 1};
  const Touch now{static_cast<float>(clocks_[warp]), warp};
  for (auto each = sectors.begin(); each != end; ++each) {
    const auto [entry, is_new] = touches_.try_emplace(2 * *each + (writes ? 1 : 0), now);
    std::optional<Touch> before;
    if (!is_new) {
      before = std::exchange(entry->second, now);
    } else if (const auto written = touches_.find(2 * *each + 1);
               !writes && written != touches_.end()) {
      before = written->second;
    }
    const double distance = before ? std::abs(now.clock - before->clock) : 0;
    (before ? one.kinds.repeated[DistanceClass(std::max(distance, line_bytes))]
            : one.kinds.fresh) += 1;
    if (!before || before->warp != warp || distance > kNearBytes) one.clock_bytes += kSectorBytes;
  }
  return one;
}

void Observer::OnAccess(const Execution& execution, const Access& access, bool writes) {
  Seen& seen = seen_[execution.index];
  ForEachLane(access.lanes,
              [&](uint32_t lane) { seen.range.Include(RangeOf(access.addresses[lane], 1)); });
  if (!follows_reuse_) return;

  History& history = histories_[execution.index];
  const bool full = touches_.size() >= kMostTouches;
  if (history.warp != execution.warp && !full) history = {.warp = execution.warp};
  // The iteration that ends a skip finds nothing of those that were left out before it.
  const bool skips = execution.weight > 1;
  const bool unseen = std::exchange(history.after_skip, skips) || skips || full;
  const Group& usual = history.complete.executions > 0 ? history.complete : history.open;
  if (unseen && usual.executions > 0) {
    const double times = execution.weight / usual.executions;
    seen.kinds.Add(usual.kinds, times);
    clocks_[execution.warp] += times * usual.clock_bytes;
    return;
  }
  const Group one = Classify(execution.warp, access, writes);
  seen.kinds.Add(one.kinds, execution.weight);
  clocks_[execution.warp] += execution.weight * one.clock_bytes;
  history.open.kinds.Add(one.kinds);
  history.open.clock_bytes += one.clock_bytes;
  if (++history.open.executions == kGroupExecutions) {
    history.complete = std::exchange(history.open, {});
  }
}

void Observer::OnBulkCopy(uint32_t index, uint64_t address, uint64_t bytes) {
  if (bytes > 0) seen_[index].range.Include(RangeOf(address, bytes));
}

void Observer::OnTensorCopy(uint32_t index, uint64_t tensor_address, uint64_t tensor_bytes) {
  seen_[index].range.Include(RangeOf(tensor_address, tensor_bytes));
  seen_[index].range_is_whole_tensor = true;
}

void Observer::OnBarrier(uint32_t index, uint64_t address) {
  seen_[index].barriers.insert(static_cast<uint32_t>(address));
}

}  // namespace warpline::emulate
