#ifndef WARPLINE_SAMPLING_REGISTRY_SITE_TABLE_H_
#define WARPLINE_SAMPLING_REGISTRY_SITE_TABLE_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "base/mutex.h"
#include "cuda/api.h"
#include "recording/recording.h"
#include "sampling/registry/kernel_table.h"
#include "sampling/registry/site.h"

namespace warpline::sampling {

// The host stacks and ranges from which the program launches, and the launches from each. Its
// memory is bounded however many there are. Safe for any thread.
class SiteTable {
 public:
  // Both take the outermost first. A stack past the limit is empty.
  recording::StackId AddStack(std::span<const recording::HostFrame> frames);
  // Of names that differ only in their numbers, as "step 1" and "step 2" do, a hundred are kept
  // apart. Later ones become "step #".
  recording::StackId AddRanges(std::span<const std::string> names);
  // The ranges `inner` inside `outer`, with those that both begin with only once.
  recording::StackId NestRanges(recording::StackId outer, recording::StackId inner);

  // Null if nothing is known of the caller, or if there are too many sites.
  Site* Get(const Kernel& kernel, const recording::Shape& shape, recording::Caller caller);

  // Notes who made a graph's node. The driver may later give the handle to a copy of another node,
  // which `name` then tells apart. It is null if the node's kernel is not known.
  void NoteNode(CUgraphNode node, const KernelTable::Name* name, recording::Caller caller);
  recording::Caller CallerOfNode(CUgraphNode node, const Kernel& kernel,
                                 recording::Caller otherwise);

  // Moves what is new into `facts`, which has one process.
  void Take(recording::Recording& facts);

 private:
  using ShapeKey =
      std::tuple<const Kernel*, std::array<uint32_t, 3>, std::array<uint32_t, 3>, uint32_t>;
  using SiteKey = std::tuple<ShapeKey, recording::StackId, recording::StackId>;

  recording::StackId Push(recording::StackId outer, const recording::HostFrame& frame)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::string KeptName(const std::string& name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  recording::StackId PushRanges(std::vector<std::string> names)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  absl::flat_hash_set<recording::FrameId> frames_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<recording::StackId> stacks_ ABSL_GUARDED_BY(mutex_);
  recording::Recording new_stacks_ ABSL_GUARDED_BY(mutex_);
  bool past_limit_ ABSL_GUARDED_BY(mutex_) = false;

  absl::flat_hash_set<std::string> range_names_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, uint32_t> names_by_pattern_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<recording::StackId, std::vector<std::string>> ranges_ ABSL_GUARDED_BY(mutex_);

  absl::node_hash_map<ShapeKey, std::atomic<uint32_t>> sites_of_shape_ ABSL_GUARDED_BY(mutex_);
  absl::node_hash_map<SiteKey, Site> sites_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<CUgraphNode, std::pair<const KernelTable::Name*, recording::Caller>> nodes_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_SITE_TABLE_H_
