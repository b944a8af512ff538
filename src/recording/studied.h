// What emulation learns of each instruction besides the counts that hardware has too. These are
// further keys of FunctionCounts, and only an emulated launch has them.

#ifndef WARPLINE_RECORDING_STUDIED_H_
#define WARPLINE_RECORDING_STUDIED_H_

#include <cstddef>
#include <cstdint>
#include <string>

namespace warpline::recording::studied {

// The sectors of a global access or a bulk copy are of two kinds. *Fresh* ones had not been touched
// by the same block before, and the others are *repeated*. An access has neither key if it could
// not be studied.
inline constexpr char kFreshSectors[] = "fresh_sectors";

// Repeated sectors are classed by how many bytes a warp has touched since the time before.
inline constexpr size_t kDistanceClasses = 14;
constexpr uint64_t DistanceBytes(size_t distance_class) { return uint64_t{128} << distance_class; }
// Those whose distance is at most DistanceBytes. The last class also has all that are further.
inline std::string RepeatedSectors(size_t distance_class) {
  return "repeated_sectors_within_" + std::to_string(DistanceBytes(distance_class));
}

// The access's share of the different sectors that the whole launch reads, or writes.
inline constexpr char kDistinctSectors[] = "distinct_sectors";
// Where blocks read the same sectors, the access's share of those that a cache must hold for that.
inline constexpr char kSharedSpanSectors[] = "shared_span_sectors";

// The rest are sets, with a bit for each member, and not totals.

// The warps of a block that run the instruction. It is given only where it differs from that of the
// last instruction that has counts.
inline constexpr char kWarps[] = "warp_set";
// The mbarriers that the instruction waits for, and those that it completes or arrives at. A bit
// stands for the same mbarrier throughout a launch.
inline constexpr char kAwaitedBarriers[] = "awaited_barrier_set";
inline constexpr char kSignalledBarriers[] = "signalled_barrier_set";

}  // namespace warpline::recording::studied

#endif  // WARPLINE_RECORDING_STUDIED_H_
