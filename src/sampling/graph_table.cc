#include "sampling/graph_table.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "sampling/calls.h"
#include "sampling/own_calls.h"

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
GraphTable::Node GraphTable::Describe(CUgraphNode handle, const Parameters& launch, CUkernel kernel,
                                      const Context& context) const {
  Node node{handle, KernelOf(launch.func, kernel, context), ShapeOf(launch)};
  if (node.kernel == nullptr || emulated_ == nullptr) return node;
  node.emulated = emulated_->DescribeNode(
      context, node.kernel->key,
      {.function = launch.func != nullptr ? launch.func : reinterpret_cast<CUfunction>(kernel),
       .shape = node.shape,
       .arguments = launch.kernelParams,
       .extra = launch.extra});
  return node;
}

void GraphTable::AddWrites(CUgraphNode handle, CUgraphNodeType type, Writes& writes) const {
  CUDA_MEMCPY3D copy{};
  CUDA_MEMSET_NODE_PARAMS memset{};
  if (type == CU_GRAPH_NODE_TYPE_MEMCPY &&
      api_.cuGraphMemcpyNodeGetParams(handle, &copy) == CUDA_SUCCESS) {
    writes.pointers.push_back(copy.dstDevice);
  } else if (type == CU_GRAPH_NODE_TYPE_MEMSET &&
             api_.cuGraphMemsetNodeGetParams(handle, &memset) == CUDA_SUCCESS) {
    writes.pointers.push_back(memset.dst);
  } else if (type != CU_GRAPH_NODE_TYPE_EMPTY && type != CU_GRAPH_NODE_TYPE_EVENT_RECORD &&
             type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE) {
    // A node that waits for an event, say, lets other work write before the kernels run.
    writes.anywhere = true;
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
      graph.nodes.push_back(Describe(handle, launch, launch.kern, context));
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      List(child, context, graph);
    } else if (emulated_ != nullptr) {
      AddWrites(handle, type, graph.other_writes);
    }
  }
}

template <typename Edit>
void GraphTable::Change(CUgraphExec handle, const Edit& edit) {
  const std::lock_guard lock(mutex_);
  const auto known = graphs_.find(handle);
  if (known == graphs_.end()) return;
  Graph& graph = known->second;
  Flush(graph);
  edit(graph);
  graph.matching = std::count_if(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
    return node.kernel != nullptr && node.enabled;
  });
}

void GraphTable::OnInstantiated(const CUpti_CallbackData& call, const Context& context) {
  const OwnCalls own(api_);
  Graph listed;
  List(Argument<CUgraph>(call.functionParams, 1), context, listed);
  CUgraphExec handle = *Argument<CUgraphExec*>(call.functionParams);
  {
    const std::lock_guard lock(mutex_);
    graphs_.try_emplace(handle);
  }
  Change(handle, [&](Graph& graph) { graph = std::move(listed); });
}

void GraphTable::SetNode(CUgraphExec handle, const Node& node) {
  Change(handle, [&](Graph& graph) {
    for (Node& old : graph.nodes) {
      if (old.handle != node.handle) continue;
      old = {node.handle, node.kernel, node.shape, node.emulated, old.enabled};
    }
  });
}

void GraphTable::OnEdited(const CUpti_CallbackData& call, const Context& context) {
  const std::string_view name = call.functionName;
  const void* arguments = call.functionParams;
  auto* const handle = Argument<CUgraphExec>(arguments);
  const OwnCalls own(api_);
  const auto set_node = [&](const auto& launch, CUkernel kernel) {
    SetNode(handle, Describe(Argument<CUgraphNode>(arguments, 1), launch, kernel, context));
  };
  const auto lose_track = [&] { Change(handle, [](Graph& graph) { graph.complete = false; }); };
  const auto lose_writes = [&] {
    Change(handle, [](Graph& graph) { graph.other_writes.anywhere = true; });
  };

  if (name == "cuGraphExecDestroy") {
    Change(handle, [](Graph&) {});
    const std::lock_guard lock(mutex_);
    graphs_.erase(handle);
  } else if (name.starts_with("cuGraphExecUpdate")) {
    Graph listed;
    List(Argument<CUgraph>(arguments, 1), context, listed);
    Change(handle, [&](Graph& graph) {
      // Later edits still name the nodes of the graph that was instantiated.
      for (size_t i = 0; i < std::min(graph.nodes.size(), listed.nodes.size()); ++i) {
        listed.nodes[i].handle = graph.nodes[i].handle;
        listed.nodes[i].enabled = graph.nodes[i].enabled;
      }
      graph = std::move(listed);
    });
  } else if (name == "cuGraphExecKernelNodeSetParams") {
    set_node(*Argument<const CUDA_KERNEL_NODE_PARAMS_v1*>(arguments, 2), nullptr);
  } else if (name.starts_with("cuGraphExecKernelNodeSetParams")) {
    const auto& launch = *Argument<const CUDA_KERNEL_NODE_PARAMS*>(arguments, 2);
    set_node(launch, launch.kern);
  } else if (name.starts_with("cuGraphExecNodeSetParams")) {
    const auto& node = *Argument<const CUgraphNodeParams*>(arguments, 2);
    if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) set_node(node.kernel, node.kernel.kern);
    if (node.type == CU_GRAPH_NODE_TYPE_GRAPH) lose_track();
    if (node.type != CU_GRAPH_NODE_TYPE_KERNEL) lose_writes();
  } else if (name.starts_with("cuGraphExecMem")) {
    lose_writes();
  } else if (name.starts_with("cuGraphExecChildGraphNodeSetParams")) {
    lose_track();
  } else if (name == "cuGraphNodeSetEnabled") {
    const auto& edit = *static_cast<const cuGraphNodeSetEnabled_params*>(arguments);
    Change(handle, [&](Graph& graph) {
      for (Node& node : graph.nodes) {
        if (node.handle == edit.hNode) node.enabled = edit.isEnabled != 0;
      }
    });
  }
}

uint64_t GraphTable::MatchingKernels(CUgraphExec graph) {
  const std::lock_guard lock(mutex_);
  // One that was instantiated before we subscribed is entered here.
  const Graph& known = graphs_.try_emplace(graph, Graph{.complete = false}).first->second;
  return std::max<uint64_t>(known.matching, known.complete ? 0 : 1);
}

void GraphTable::AddLaunch(CUgraphExec graph, bool sampled, bool traced) {
  const std::lock_guard lock(mutex_);
  const auto known = graphs_.find(graph);
  if (known == graphs_.end()) return;
  if (traced) {
    ++known->second.traced;
  } else {
    ++known->second.launches;
    known->second.unsampled += sampled ? 0 : 1;
  }
}

GraphTable::WantedInput GraphTable::InputToCopy(CUgraphExec handle, uint32_t gpu) {
  const std::lock_guard lock(mutex_);
  const auto known = graphs_.find(handle);
  if (known == graphs_.end() || !known->second.may_want_input) return {};
  Graph& graph = known->second;
  WantedInput wanted{.writes = graph.other_writes};
  wanted.writes.anywhere |= !graph.complete;
  for (const Node& node : graph.nodes) {
    if (!node.enabled || wanted.writes.anywhere) continue;
    if (node.emulated.code == nullptr) {
      wanted.writes.anywhere = true;
    } else {
      wanted.writes.Add(*node.emulated.code, node.emulated.arguments);
      if (emulated_->WantsInput(node.emulated, gpu)) wanted.nodes.push_back(node.emulated);
    }
  }
  if (wanted.writes.anywhere) wanted.nodes.clear();
  graph.may_want_input = !wanted.nodes.empty();
  return wanted;
}

void GraphTable::Flush(Graph& graph) {
  const KernelTable::Batch batch{.count = std::exchange(graph.launches, 0),
                                 .unsampled = std::exchange(graph.unsampled, 0),
                                 .in_graph = true};
  const uint64_t launches = batch.count + std::exchange(graph.traced, 0);
  if (launches == 0) return;
  if (!graph.complete) facts_.AddLoss(recording::loss::kUnknownGraph, batch.count);
  for (const Node& node : graph.nodes) {
    if (node.kernel == nullptr || !node.enabled) continue;
    if (batch.count != 0) kernels_.AddLaunches(*node.kernel, node.shape, batch);
    if (emulated_ != nullptr) emulated_->AddNodeLaunches(node.emulated, launches);
  }
}

void GraphTable::Flush() {
  const std::lock_guard lock(mutex_);
  for (auto& [handle, graph] : graphs_) Flush(graph);
}

}  // namespace warpline::sampling
