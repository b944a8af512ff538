#include "sampling/registry/graph_table.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "cuda/calls.h"
#include "cuda/device.h"
#include "cuda/own_calls.h"

namespace warpline::sampling {

Kernel* GraphTable::KernelOf(CUfunction function, CUkernel kernel, const Context& context) const {
  // The program launches by either handle, and only a direct launch tells the cubin.
  const KernelTable::Name* name = nullptr;
  for (const void* handle : std::initializer_list<const void*>{kernel, function}) {
    const KernelTable::Handle known = kernels_.Find(context.handle, handle, nullptr);
    if (known.kernel != nullptr) return known.kernel;
    if (known.name != nullptr) name = known.name;
  }
  if (name == nullptr) {
    // `function` may itself be a CUkernel.
    const char* mangled = nullptr;
    if (kernel == nullptr) kernel = reinterpret_cast<CUkernel>(function);
    if (api_.cuFuncGetName(&mangled, function) != CUDA_SUCCESS &&
        api_.cuKernelGetName(&mangled, kernel) != CUDA_SUCCESS) {
      return nullptr;
    }
    name = &kernels_.NameOf(mangled);
  }
  return name->matches ? &kernels_.Get(context.gpu, recording::kUnknownCubin, *name) : nullptr;
}

template <typename Parameters>
Graph::KernelNode GraphTable::Describe(CUgraphNode handle, const Parameters& launch,
                                       CUkernel kernel, const Context& context) const {
  Graph::KernelNode node{handle, KernelOf(launch.func, kernel, context), cuda::ShapeOf(launch)};
  if (node.kernel == nullptr || listener_ == nullptr) return node;
  node.note = listener_->DescribeNode(
      context, node.kernel->key,
      {.function = launch.func != nullptr ? launch.func : reinterpret_cast<CUfunction>(kernel),
       .shape = node.shape,
       .arguments = launch.kernelParams,
       .extra = launch.extra});
  return node;
}

void GraphTable::AddWrites(CUgraphNode handle, CUgraphNodeType type, Graph& graph) const {
  CUDA_MEMCPY3D copy{};
  CUDA_MEMSET_NODE_PARAMS memset{};
  if (type == CU_GRAPH_NODE_TYPE_MEMCPY &&
      api_.cuGraphMemcpyNodeGetParams(handle, &copy) == CUDA_SUCCESS) {
    graph.other_destinations.push_back(copy.dstDevice);
  } else if (type == CU_GRAPH_NODE_TYPE_MEMSET &&
             api_.cuGraphMemsetNodeGetParams(handle, &memset) == CUDA_SUCCESS) {
    graph.other_destinations.push_back(memset.dst);
  } else if (type != CU_GRAPH_NODE_TYPE_EMPTY && type != CU_GRAPH_NODE_TYPE_EVENT_RECORD &&
             type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE) {
    // A node that waits for an event, say, lets other work write before the kernels run.
    graph.may_write_anywhere = true;
  }
}

void GraphTable::List(CUgraph source, const Context& context, Graph& graph) const {
  size_t count = 0;
  graph.complete &= api_.cuGraphGetNodes(source, nullptr, &count) == CUDA_SUCCESS;
  if (count == 0) return;
  std::vector<CUgraphNode> handles(count);
  graph.complete &= api_.cuGraphGetNodes(source, handles.data(), &count) == CUDA_SUCCESS;
  for (CUgraphNode handle : handles) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUDA_KERNEL_NODE_PARAMS launch{};
    CUgraph child = nullptr;
    if (api_.cuGraphNodeGetType(handle, &type) != CUDA_SUCCESS ||
        type == CU_GRAPH_NODE_TYPE_CONDITIONAL ||
        (type == CU_GRAPH_NODE_TYPE_KERNEL &&
         api_.cuGraphKernelNodeGetParams(handle, &launch) != CUDA_SUCCESS) ||
        (type == CU_GRAPH_NODE_TYPE_GRAPH &&
         api_.cuGraphChildGraphNodeGetGraph(handle, &child) != CUDA_SUCCESS)) {
      graph.complete = false;
    } else if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      const Graph::KernelNode& node =
          graph.nodes.emplace_back(Describe(handle, launch, launch.kern, context));
      if (node.kernel != nullptr) kernels_.NoteNode(*node.kernel, node.shape);
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      List(child, context, graph);
    } else if (listener_ != nullptr) {
      AddWrites(handle, type, graph);
    }
  }
}

void GraphTable::FindCallers(recording::Caller otherwise, Graph& graph) const {
  for (Graph::KernelNode& node : graph.nodes) {
    if (node.kernel != nullptr)
      node.caller = sites_.CallerOfNode(node.handle, *node.kernel, otherwise);
  }
}

void GraphTable::PassOnToSites(const Entry& entry, const Graph::KernelNode& node) const {
  if (!node.counts()) return;
  for (const auto& [ranges, all] : entry.launches_by_ranges) {
    const auto before = node.passed_to_sites.find(ranges);
    const uint64_t count = all - (before != node.passed_to_sites.end() ? before->second : 0);
    if (count == 0) continue;
    const recording::Caller caller{node.caller.stack,
                                   sites_.NestRanges(ranges, node.caller.ranges)};
    if (Site* site = sites_.Get(*node.kernel, node.shape, caller)) site->AddLaunches(count, count);
  }
}

void GraphTable::PassOn(const Entry& entry, Graph::KernelNode& node) const {
  const Graph::Launches& now = entry.launches;
  const Graph::Launches before = std::exchange(node.passed_on, now);
  if (!node.counts() || now == before) return;
  const uint64_t untraced = now.untraced - before.untraced;
  if (untraced != 0) {
    kernels_.AddLaunches(
        *node.kernel, node.shape,
        {.count = untraced, .unsampled = now.unsampled - before.unsampled, .in_graph = true});
  }
  if (node.note != nullptr) {
    listener_->AddNodeLaunches(*node.note, untraced + now.traced - before.traced);
  }
}

void GraphTable::PassOn(Entry& entry) const {
  const Graph::Launches before = std::exchange(entry.passed_on, entry.launches);
  if (before == entry.launches) return;
  if (!entry.graph.complete) {
    recorder_.AddLoss(recording::loss::kUnknownGraph, entry.launches.untraced - before.untraced);
  }
  // The loss above says enough about launches that were not traced.
  if (entry.is_from_before)
    recorder_.AddLoss(recording::loss::kEarlierGraph, entry.launches.traced - before.traced);
  for (Graph::KernelNode& node : entry.graph.nodes) {
    PassOn(entry, node);
    PassOnToSites(entry, node);
    node.passed_to_sites.clear();
  }
  entry.launches_by_ranges.clear();
}

void GraphTable::PassOnLaunches() {
  const MutexLock lock(mutex_);
  for (auto& [handle, entry] : graphs_) PassOn(entry);
}

std::atomic<uint64_t>* GraphTable::AddLastingCounter(const Graph& graph) const {
  std::map<std::pair<const Kernel*, recording::Shape>, uint64_t> nodes;
  for (const Graph::KernelNode& node : graph.nodes) {
    if (node.counts()) ++nodes[{node.kernel, node.shape}];
  }
  std::vector<LaunchLedger::Row> rows;
  rows.reserve(nodes.size());
  for (const auto& [key, count] : nodes)
    rows.push_back({key.first->gpu, key.first->key, key.second, count});
  return recorder_.AddLastingCounter(rows);
}

void GraphTable::Replace(Entry& entry, Graph graph) const {
  PassOn(entry);
  const auto launch_of = [](const Graph::KernelNode& node) {
    return std::tie(node.kernel, node.shape, node.enabled);
  };
  const bool same = std::ranges::equal(entry.graph.nodes, graph.nodes, {}, launch_of, launch_of);
  auto* const lasting = same && entry.lasting != nullptr ? entry.lasting : AddLastingCounter(graph);
  entry = {.graph = std::move(graph), .lasting = lasting};
  for (size_t i = 0; i < entry.graph.nodes.size(); ++i) {
    entry.node_indices.emplace(entry.graph.nodes[i].handle, i);
    entry.matching += entry.graph.nodes[i].counts() ? 1 : 0;
  }
}

void GraphTable::Edit(CUgraphExec handle, absl::FunctionRef<void(Entry&)> edit) {
  const MutexLock lock(mutex_);
  if (const auto known = graphs_.find(handle); known != graphs_.end()) edit(known->second);
}

void GraphTable::EditNode(CUgraphExec handle, CUgraphNode node_handle,
                          absl::FunctionRef<void(Graph::KernelNode&)> edit) {
  Edit(handle, [&](Entry& entry) {
    const auto index = entry.node_indices.find(node_handle);
    if (index == entry.node_indices.end()) return;
    Graph::KernelNode& node = entry.graph.nodes[index->second];
    PassOn(entry, node);
    PassOnToSites(entry, node);
    node.passed_to_sites = entry.launches_by_ranges;
    entry.matching -= node.counts() ? 1 : 0;
    const auto before = std::tuple(node.kernel, node.shape, node.enabled);
    edit(node);
    if (before != std::tie(node.kernel, node.shape, node.enabled)) entry.lasting = nullptr;
    entry.matching += node.counts() ? 1 : 0;
  });
}

void GraphTable::OnInstantiated(const CUpti_CallbackData& call, const Context& context,
                                recording::Caller caller) {
  const cuda::OwnCalls own(api_);
  Graph graph;
  List(cuda::Argument<CUgraph>(call.functionParams, 1), context, graph);
  FindCallers(caller, graph);
  const MutexLock lock(mutex_);
  Replace(graphs_[*cuda::Argument<CUgraphExec*>(call.functionParams)], std::move(graph));
}

void GraphTable::OnEdited(const CUpti_CallbackData& call, const Context& context,
                          recording::Caller caller) {
  const std::string_view name = call.functionName;
  const void* arguments = call.functionParams;
  auto* const handle = cuda::Argument<CUgraphExec>(arguments);
  const cuda::OwnCalls own(api_);
  const auto set_node = [&](const auto& launch, CUkernel kernel) {
    Graph::KernelNode edited =
        Describe(cuda::Argument<CUgraphNode>(arguments, 1), launch, kernel, context);
    EditNode(handle, edited.handle, [&](Graph::KernelNode& node) {
      node.kernel = edited.kernel;
      node.shape = edited.shape;
      node.note = std::move(edited.note);
    });
  };
  const auto lose_kernels = [&] {
    Edit(handle, [&](Entry& entry) {
      if (entry.graph.complete) PassOn(entry);
      entry.graph.complete = false;
    });
  };
  const auto lose_writes = [&] {
    Edit(handle, [](Entry& entry) { entry.graph.may_write_anywhere = true; });
  };

  if (name == "cuGraphExecDestroy") {
    const MutexLock lock(mutex_);
    if (auto destroyed = graphs_.extract(handle)) PassOn(destroyed.mapped());
  } else if (name.starts_with("cuGraphExecUpdate")) {
    Graph graph;
    List(cuda::Argument<CUgraph>(arguments, 1), context, graph);
    FindCallers(caller, graph);
    Edit(handle, [&](Entry& entry) {
      // Later edits still name the nodes of the graph that was instantiated.
      const std::vector<Graph::KernelNode>& earlier = entry.graph.nodes;
      for (size_t i = 0; i < std::min(earlier.size(), graph.nodes.size()); ++i) {
        graph.nodes[i].handle = earlier[i].handle;
        graph.nodes[i].enabled = earlier[i].enabled;
      }
      Replace(entry, std::move(graph));
    });
  } else if (name == "cuGraphExecKernelNodeSetParams") {
    set_node(*cuda::Argument<const CUDA_KERNEL_NODE_PARAMS_v1*>(arguments, 2), nullptr);
  } else if (name.starts_with("cuGraphExecKernelNodeSetParams")) {
    const auto& launch = *cuda::Argument<const CUDA_KERNEL_NODE_PARAMS*>(arguments, 2);
    set_node(launch, launch.kern);
  } else if (name.starts_with("cuGraphExecNodeSetParams")) {
    const auto& node = *cuda::Argument<const CUgraphNodeParams*>(arguments, 2);
    if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) set_node(node.kernel, node.kernel.kern);
    if (node.type == CU_GRAPH_NODE_TYPE_GRAPH) lose_kernels();
    if (node.type != CU_GRAPH_NODE_TYPE_KERNEL) lose_writes();
  } else if (name.starts_with("cuGraphExecMem")) {
    lose_writes();
  } else if (name.starts_with("cuGraphExecChildGraphNodeSetParams")) {
    lose_kernels();
  } else if (name == "cuGraphNodeSetEnabled") {
    const auto& edit = *static_cast<const cuGraphNodeSetEnabled_params*>(arguments);
    EditNode(handle, edit.hNode,
             [&](Graph::KernelNode& node) { node.enabled = edit.isEnabled != 0; });
  }
}

uint64_t GraphTable::MatchingKernels(CUgraphExec handle) {
  const MutexLock lock(mutex_);
  const auto [known, added] = graphs_.try_emplace(handle);
  Entry& entry = known->second;
  if (added) {
    entry.graph.complete = false;
    entry.is_from_before = true;
  }
  return std::max<uint64_t>(entry.matching, entry.graph.complete ? 0 : 1);
}

void GraphTable::AddLaunch(CUgraphExec handle, bool sampled, bool traced,
                           recording::StackId ranges) {
  Edit(handle, [&](Entry& entry) {
    ++entry.launches_by_ranges[ranges];
    ++(traced ? entry.launches.traced : entry.launches.untraced);
    if (entry.lasting != nullptr) ++*entry.lasting;
    entry.launches.unsampled += traced || sampled ? 0 : 1;
  });
}

void GraphTable::Inspect(CUgraphExec handle, absl::FunctionRef<bool(const Graph&)> look) {
  Edit(handle,
       [&](Entry& entry) { entry.worth_inspecting = entry.worth_inspecting && look(entry.graph); });
}

}  // namespace warpline::sampling
