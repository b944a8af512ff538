#ifndef WARPLINE_SAMPLING_GRAPH_TABLE_H_
#define WARPLINE_SAMPLING_GRAPH_TABLE_H_

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recording/recording.h"
#include "sampling/cuda_api.h"
#include "sampling/facts.h"
#include "sampling/kernel_table.h"

namespace warpline::sampling {

// The kernels in each executable graph, so that its launches count as theirs. A launch costs the
// same whatever the graph's size. Safe for any thread.
class GraphTable {
 public:
  GraphTable(const CudaApi& api, KernelTable& kernels, Facts& facts)
      : api_(api), kernels_(kernels), facts_(facts) {}

  // Follow a call of kind kGraphInstantiate or kGraphEdit that has succeeded.
  void OnInstantiated(const CUpti_CallbackData& call, uint32_t gpu);
  void OnEdited(const CUpti_CallbackData& call, uint32_t gpu);

  // How many of its kernels match. A graph with kernels that we cannot see has at least one.
  uint64_t MatchingKernels(CUgraphExec graph);
  void AddLaunch(CUgraphExec graph, bool sampled);

  // Passes the launches so far on to the kernel table.
  void Flush();

 private:
  struct Node {
    CUgraphNode handle = nullptr;
    Kernel* kernel = nullptr;  // Null if it does not match.
    recording::Shape shape;
    bool enabled = true;
  };
  struct Graph {
    std::vector<Node> nodes;
    bool complete = true;  // Not with a conditional node, whose body runs any number of times.
    uint64_t matching = 0;
    uint64_t launches = 0;
    uint64_t unsampled = 0;
  };
  struct Place {
    CUcontext context;
    uint32_t gpu;
  };

  void List(CUgraph source, Place place, Graph& graph) const;
  Kernel* KernelOf(CUfunction function, CUkernel kernel, Place place) const;
  void Flush(Graph& graph);
  // Calls `edit` on the graph, if it is known, after passing on its launches so far.
  template <typename Edit>
  void Change(CUgraphExec handle, const Edit& edit);
  void SetNode(CUgraphExec handle, const Node& node);

  const CudaApi& api_;
  KernelTable& kernels_;
  Facts& facts_;
  std::mutex mutex_;
  absl::flat_hash_map<CUgraphExec, Graph> graphs_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_GRAPH_TABLE_H_
