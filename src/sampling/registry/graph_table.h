#ifndef WARPLINE_SAMPLING_REGISTRY_GRAPH_TABLE_H_
#define WARPLINE_SAMPLING_REGISTRY_GRAPH_TABLE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "base/mutex.h"
#include "cuda/calls.h"
#include "recording/recording.h"
#include "sampling/recorder.h"
#include "sampling/registry/context.h"
#include "sampling/registry/kernel_table.h"
#include "sampling/registry/site_table.h"

namespace warpline::sampling {

// A source that wants to know the kernel nodes of graphs. A node's arguments can be read only while
// it is instantiated or edited, so the listener makes a note of them then.
class GraphListener {
 public:
  struct Note {
    virtual ~Note() = default;
  };

  virtual ~GraphListener() = default;
  // `key` may lack its cubin. The result may be null.
  virtual std::shared_ptr<const Note> DescribeNode(const Context& context,
                                                   const recording::FunctionKey& key,
                                                   const cuda::Launch& launch) = 0;
  // Called with the table's mutex held.
  virtual void AddNodeLaunches(const Note& note, uint64_t count) = 0;
};

// An executable graph, with the nodes of its child graphs as its own.
struct Graph {
  struct Launches {
    uint64_t untraced = 0;
    uint64_t unsampled = 0;  // Among the untraced ones.
    uint64_t traced = 0;
    bool operator==(const Launches&) const = default;
  };
  struct KernelNode {
    CUgraphNode handle = nullptr;
    Kernel* kernel = nullptr;  // Null if the selector's pattern does not match it.
    recording::Shape shape;
    std::shared_ptr<const GraphListener::Note> note;
    bool enabled = true;
    Launches passed_on;  // The graph's launches when this node's were last passed on.
    recording::Caller caller;
    // The part of the graph's launches by ranges that an edit of this node has passed on.
    absl::flat_hash_map<recording::StackId, uint64_t> passed_to_sites;

    bool counts() const { return kernel != nullptr && enabled; }
  };

  std::vector<KernelNode> nodes;
  // False if it may run kernels that are not among `nodes`, as a conditional node does.
  bool complete = true;
  // Where the nodes that are not kernels write, and whether they may write elsewhere too.
  std::vector<uint64_t> other_destinations;
  bool may_write_anywhere = false;
};

// The kernels in each executable graph, so that its launches count as theirs. Launching a graph and
// editing one node each cost the same whatever the graph's size. Safe for any thread.
class GraphTable {
 public:
  GraphTable(const cuda::Api& api, KernelTable& kernels, SiteTable& sites, Recorder& recorder)
      : api_(api), kernels_(kernels), sites_(sites), recorder_(recorder) {}

  // For the constructor of a source.
  void SetListener(GraphListener& listener) { listener_ = &listener; }

  // These follow a call of kind kGraphInstantiate or kGraphEdit that has succeeded. `caller`
  // made that call, and stands in for the makers of nodes that are not known.
  void OnInstantiated(const CUpti_CallbackData& call, const Context& context,
                      recording::Caller caller);
  void OnEdited(const CUpti_CallbackData& call, const Context& context, recording::Caller caller);

  // How many of its kernels match. A graph with kernels that we cannot see has at least one.
  uint64_t MatchingKernels(CUgraphExec handle);
  // A `traced` launch is passed on to the listener alone, since the trace totals its kernels.
  // `ranges` are those around the graph's launch.
  void AddLaunch(CUgraphExec handle, bool sampled, bool traced, recording::StackId ranges);

  // Shows the graph to `look`, with the table's mutex held. Once `look` has returned false, the
  // graph is not shown again until it is updated as a whole.
  void Inspect(CUgraphExec handle, absl::FunctionRef<bool(const Graph&)> look);

  // Passes the launches so far on to the kernel table and to the listener.
  void PassOnLaunches();

 private:
  struct Entry {
    Graph graph;
    absl::flat_hash_map<CUgraphNode, size_t> node_indices;
    uint64_t matching = 0;  // The nodes that count.
    Graph::Launches launches;
    Graph::Launches passed_on;  // Every node has passed on at least these.
    // The launches since `passed_on`, by the ranges around them.
    absl::flat_hash_map<recording::StackId, uint64_t> launches_by_ranges;
    bool is_from_before = false;  // It was instantiated before we subscribed.
    bool worth_inspecting = true;
    // Counts its launches in the ledger, until an edit changes which kernels they are.
    std::atomic<uint64_t>* lasting = nullptr;
  };

  void List(CUgraph source, const Context& context, Graph& graph) const;
  void FindCallers(recording::Caller otherwise, Graph& graph) const;
  void AddWrites(CUgraphNode handle, CUgraphNodeType type, Graph& graph) const;
  // `launch` is any of the driver's structs for a kernel node.
  template <typename Parameters>
  Graph::KernelNode Describe(CUgraphNode handle, const Parameters& launch, CUkernel kernel,
                             const Context& context) const;
  Kernel* KernelOf(CUfunction function, CUkernel kernel, const Context& context) const;

  std::atomic<uint64_t>* AddLastingCounter(const Graph& graph) const;
  void PassOn(const Entry& entry, Graph::KernelNode& node) const;
  void PassOn(Entry& entry) const;
  void PassOnToSites(const Entry& entry, const Graph::KernelNode& node) const;
  void Replace(Entry& entry, Graph graph) const;
  // These call `edit` if the graph, or the node, is known.
  void Edit(CUgraphExec handle, absl::FunctionRef<void(Entry&)> edit);
  void EditNode(CUgraphExec handle, CUgraphNode node,
                absl::FunctionRef<void(Graph::KernelNode&)> edit);

  const cuda::Api& api_;
  KernelTable& kernels_;
  SiteTable& sites_;
  Recorder& recorder_;
  GraphListener* listener_ = nullptr;
  Mutex mutex_;
  absl::flat_hash_map<CUgraphExec, Entry> graphs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_GRAPH_TABLE_H_
