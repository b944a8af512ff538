// Watches the accesses and mbarriers of one block, as its warps are run.
//
// Warps run one after the other here, but side by side on a GPU. So each has a clock of its own,
// which counts the bytes that it has touched, and the distance between two reads of a sector is the
// difference of the readers' clocks. Iterations of a loop that are skipped are taken to be like the
// last few that were run.

#ifndef WARPLINE_EMULATE_STUDY_OBSERVER_H_
#define WARPLINE_EMULATE_STUDY_OBSERVER_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "emulate/count/access_cost.h"
#include "recording/studied.h"

namespace warpline::emulate {

// The numbers of the first and the last of some sectors.
struct SectorRange {
  bool empty() const { return first > last; }
  double size() const { return empty() ? 0 : static_cast<double>(last - first) + 1; }
  void Include(const SectorRange& other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }

  uint64_t first = UINT64_MAX;
  uint64_t last = 0;
};

// The terms are those of recording/studied.h.
struct SectorKinds {
  double Total() const;
  void Add(const SectorKinds& other, double times = 1);

  double fresh = 0;
  std::array<double, recording::studied::kDistanceClasses> repeated{};
};

class Observer {
 public:
  // What one instruction did in the block.
  struct Seen {
    SectorRange range;
    bool range_is_whole_tensor = false;  // The block took some part of it.
    SectorKinds kinds;                   // Empty unless reuse is followed.
    std::set<uint32_t> barriers;         // By their addresses in shared memory.
  };
  // One execution of an instruction.
  struct Execution {
    uint32_t index = 0;
    uint32_t warp = 0;
    double weight = 1;  // Above 1 if it stands for skipped iterations.
  };

  explicit Observer(bool follows_reuse) : follows_reuse_(follows_reuse) {}

  bool follows_reuse() const { return follows_reuse_; }
  // By instruction.
  const std::map<uint32_t, Seen>& seen() const { return seen_; }

  void OnAccess(const Execution& execution, const Access& access, bool writes);
  void OnBulkCopy(uint32_t index, uint64_t address, uint64_t bytes);
  void OnTensorCopy(uint32_t index, uint64_t tensor_address, uint64_t tensor_bytes);
  void OnBarrier(uint32_t index, uint64_t address);

 private:
  struct Touch {
    float clock = 0;
    uint32_t warp = 0;
  };
  // Some consecutive executions of an instruction in one warp.
  struct Group {
    SectorKinds kinds;
    double clock_bytes = 0;
    uint32_t executions = 0;
  };
  struct History {
    uint32_t warp = 0;
    Group complete;
    Group open;
    bool after_skip = false;
  };

  Group Classify(uint32_t warp, const Access& access, bool writes);

  const bool follows_reuse_;
  std::map<uint32_t, Seen> seen_;
  absl::flat_hash_map<uint32_t, History> histories_;  // By instruction.
  // By twice the sector's number, plus 1 for a write.
  absl::flat_hash_map<uint64_t, Touch> touches_;
  std::array<double, kLanes> clocks_{};  // By warp.
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_STUDY_OBSERVER_H_
