// The driver's calls for graphs. A graph's nodes run in the order in which they were added.

#include "tests/sampling/fake/queue.h"

namespace fake_cuda {
namespace {

void ListKernels(CUgraph graph, std::vector<CUgraphExec_st::Node>& kernels) {
  for (CUgraphNode_st& node : graph->nodes) {
    if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) kernels.push_back({&node, node.launch});
    if (node.type == CU_GRAPH_NODE_TYPE_GRAPH) ListKernels(node.child, kernels);
  }
}

CUresult EditNode(CUgraphExec graph, CUgraphNode handle,
                  FunctionRef<void(CUgraphExec_st::Node&)> edit) {
  for (CUgraphExec_st::Node& node : graph->kernels) {
    if (node.handle != handle) continue;
    edit(node);
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_VALUE;
}

template <typename T>
CUresult Answer(const char* name, T* answer, const T& value) {
  return DriverCall(name, Needs::kNothing, {}, [&](const Call&) {
    *answer = value;
    return CUDA_SUCCESS;
  });
}

}  // namespace

extern "C" {

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* /*after*/,
                                  size_t /*count*/, CUgraph child) {
  return DriverCall(__func__, Needs::kNothing, {node, graph}, [&](const Call&) {
    *node = &graph->nodes.emplace_back(CUgraphNode_st{CU_GRAPH_NODE_TYPE_GRAPH, {}, child});
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* /*after*/,
                              size_t /*count*/, const CUDA_KERNEL_NODE_PARAMS* launch) {
  return DriverCall(__func__, Needs::kNothing, {node, graph}, [&](const Call&) {
    *node = &graph->nodes.emplace_back(CUgraphNode_st{.launch = *launch});
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return DriverCall(__func__, Needs::kNothing, {graph, nodes, count}, [&](const Call&) {
    size_t listed = 0;
    for (CUgraphNode_st& node : graph->nodes) {
      if (nodes != nullptr && listed == *count) break;
      if (nodes != nullptr) nodes[listed] = &node;
      ++listed;
    }
    *count = listed;
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return Answer(__func__, type, node->type);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* launch) {
  return Answer(__func__, launch, node->launch);
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* copy) {
  return Answer(__func__, copy, {.dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = node->target});
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* memset) {
  return Answer(__func__, memset, {.dst = node->target});
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return Answer(__func__, child, node->child);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long flags) {
  const cuGraphInstantiateWithFlags_params arguments{executable, graph, flags};
  return DriverCall(__func__, Needs::kContext, &arguments, [&](const Call& call) {
    *executable = &TheWorld().executables.emplace_back(CUgraphExec_st{++TheWorld().last_id});
    ListKernels(graph, (*executable)->kernels);
    for (const auto& node : (*executable)->kernels) LoadedFunction(call.context, node.launch.func);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream handle) {
  return DriverCall(__func__, Needs::kSubmission, {graph, handle}, [&](const Call& call) {
    CUstream stream = StreamOf(call, handle);
    if (stream->capture != nullptr) {
      for (const auto& node : graph->kernels)
        stream->capture->nodes.push_back({.launch = node.launch});
      return CUDA_SUCCESS;
    }
    if (call.context->tools.counting) {
      Violate(Rule::kGraphInWindow, "a graph was launched while counting, and did nothing");
      return CUDA_SUCCESS;
    }
    for (const auto& node : graph->kernels) {
      if (node.enabled) SubmitKernel(call, stream, node.launch, graph);
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphExecUpdate(CUgraphExec graph, CUgraph source, CUgraphExecUpdateResultInfo* info) {
  return DriverCall(__func__, Needs::kContext, {graph, source, info}, [&](const Call&) {
    std::vector<CUgraphExec_st::Node> kernels;
    ListKernels(source, kernels);
    if (kernels.size() != graph->kernels.size()) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    for (size_t i = 0; i < kernels.size(); ++i) graph->kernels[i].launch = kernels[i].launch;
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec graph, CUgraphNode handle,
                                        const CUDA_KERNEL_NODE_PARAMS* launch) {
  return DriverCall(__func__, Needs::kContext, {graph, handle, launch}, [&](const Call&) {
    return EditNode(graph, handle, [&](CUgraphExec_st::Node& node) { node.launch = *launch; });
  });
}

CUresult cuGraphNodeSetEnabled(CUgraphExec graph, CUgraphNode handle, unsigned enabled) {
  const cuGraphNodeSetEnabled_params arguments{graph, handle, enabled};
  return DriverCall(__func__, Needs::kContext, &arguments, [&](const Call&) {
    return EditNode(graph, handle,
                    [&](CUgraphExec_st::Node& node) { node.enabled = enabled != 0; });
  });
}

CUresult cuGraphExecDestroy(CUgraphExec graph) {
  return DriverCall(__func__, Needs::kNothing, {graph}, [&](const Call&) {
    TheWorld().executables.remove_if([&](const CUgraphExec_st& other) { return &other == graph; });
    return CUDA_SUCCESS;
  });
}

}  // extern "C"
}  // namespace fake_cuda
