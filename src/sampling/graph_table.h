#ifndef WARPLINE_SAMPLING_GRAPH_TABLE_H_
#define WARPLINE_SAMPLING_GRAPH_TABLE_H_

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recording/recording.h"
#include "sampling/contexts.h"
#include "sampling/cuda_api.h"
#include "sampling/facts.h"
#include "sampling/kernel_table.h"
#include "sampling/sources/emulated_counts.h"

namespace warpline::sampling {

// The kernels in each executable graph, so that its launches count as theirs. A launch costs the
// same whatever the graph's size. Safe for any thread.
class GraphTable {
 public:
  // `emulated` is null if kernels are not emulated.
  GraphTable(const CudaApi& api, KernelTable& kernels, Facts& facts, EmulatedCounts* emulated)
      : api_(api), kernels_(kernels), facts_(facts), emulated_(emulated) {}

  // Follow a call of kind kGraphInstantiate or kGraphEdit that has succeeded.
  void OnInstantiated(const CUpti_CallbackData& call, const Context& context);
  void OnEdited(const CUpti_CallbackData& call, const Context& context);

  // How many of its kernels match. A graph with kernels that we cannot see has at least one.
  uint64_t MatchingKernels(CUgraphExec graph);
  // A `traced` launch counts for emulation alone, since the trace totals its kernels.
  void AddLaunch(CUgraphExec graph, bool sampled, bool traced);

  // The nodes whose input is to be copied before the graph's next launch, and where it may write.
  struct WantedInput {
    std::vector<EmulatedCounts::Node> nodes;
    Writes writes;
  };
  WantedInput InputToCopy(CUgraphExec graph, uint32_t gpu);

  // Passes the launches so far on to the kernel table and to emulation.
  void Flush();

 private:
  struct Node {
    CUgraphNode handle = nullptr;
    Kernel* kernel = nullptr;  // Null if it does not match.
    recording::Shape shape;
    EmulatedCounts::Node emulated;
    bool enabled = true;
  };
  struct Graph {
    std::vector<Node> nodes;
    bool complete = true;  // Not with a conditional node, whose body runs any number of times.
    uint64_t matching = 0;
    uint64_t launches = 0;
    uint64_t unsampled = 0;
    uint64_t traced = 0;
    Writes other_writes;  // By the nodes that are not kernels.
    bool may_want_input = true;
  };

  void List(CUgraph source, const Context& context, Graph& graph) const;
  void AddWrites(CUgraphNode handle, CUgraphNodeType type, Writes& writes) const;
  // `launch` is any of the driver's structs for a kernel node.
  template <typename Parameters>
  Node Describe(CUgraphNode handle, const Parameters& launch, CUkernel kernel,
                const Context& context) const;
  Kernel* KernelOf(CUfunction function, CUkernel kernel, const Context& context) const;
  void Flush(Graph& graph);
  // Calls `edit` on the graph, if it is known, after passing on its launches so far.
  template <typename Edit>
  void Change(CUgraphExec handle, const Edit& edit);
  void SetNode(CUgraphExec handle, const Node& node);

  const CudaApi& api_;
  KernelTable& kernels_;
  Facts& facts_;
  EmulatedCounts* const emulated_;
  std::mutex mutex_;
  absl::flat_hash_map<CUgraphExec, Graph> graphs_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_GRAPH_TABLE_H_
