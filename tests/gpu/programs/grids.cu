// Grids that are not one plain launch on the whole GPU. test_grids.py has the checks.

#include <unistd.h>

#include "support.h"

template <int kWhich>
__global__ void Mix(uint32_t* data, int steps) {
  data[ThreadIndex()] = Scramble(data[ThreadIndex()], steps);
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define ON_HOPPER(statement) statement
#else
#define ON_HOPPER(statement)
#endif

__global__ void Early(uint32_t* data, int steps) {
  ON_HOPPER(cudaGridDependencySynchronize());
  ON_HOPPER(cudaTriggerProgrammaticLaunchCompletion());
  data[ThreadIndex()] = Scramble(data[ThreadIndex()], steps);
}

__global__ void Late(uint32_t* data, int steps) {
  ON_HOPPER(cudaGridDependencySynchronize());
  data[ThreadIndex()] = Scramble(data[ThreadIndex()], steps);
}

// With a number, the kernels are launched as a graph.
SCENARIO(dependent_launches) {
  constexpr int kPairs = 100;
  uint32_t* data = Allocate();
  const auto launch_pairs = [&](cudaStream_t stream) {
    cudaLaunchAttribute overlap{};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{dim3(FullGrid()), dim3(kBlock), 0, stream, &overlap, 1};
    for (int i = 0; i < kPairs; ++i) {
      CHECK(cudaLaunchKernelEx(&config, Early, data, kStepsPerMillisecond / 2));
      CHECK(cudaLaunchKernelEx(&config, Late, data, kStepsPerMillisecond / 20));
    }
  };
  Preload(Early, Late);
  cudaGraphExec_t graph = number != 0 ? Capture(launch_pairs) : nullptr;
  Say("all_ns", GpuNanoseconds([&] {
        if (graph != nullptr) return CHECK(cudaGraphLaunch(graph, nullptr));
        launch_pairs(nullptr);
      }));
}

// With a number, the kernels are launched as a graph.
SCENARIO(green_context) {
  uint32_t* data = Allocate();
  CUdevResource all{}, few{};
  unsigned groups = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx context = nullptr;
  CUstream stream = nullptr;
  CHECK(DRIVER(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(DRIVER(cuDevSmResourceSplitByCount)(&few, &groups, &all, nullptr, 0, 16));
  CHECK(DRIVER(cuDevResourceGenerateDesc)(&description, &few, 1));
  CHECK(DRIVER(cuGreenCtxCreate)(&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  CHECK(DRIVER(cuGreenCtxStreamCreate)(&stream, context, CU_STREAM_NON_BLOCKING, 0));
  if (number != 0) CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int i = 0; i < 50; ++i) {
    Mix<0><<<FullGrid(), kBlock, 0, stream>>>(data, kStepsPerMillisecond / 10);
  }
  if (number != 0) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&instance, graph));
    CHECK(cudaGraphLaunch(instance, stream));
  }
  CHECK(cudaStreamSynchronize(stream));
  Say("sms", few.sm.smCount);
}

// The body's kernel is added by hand, and is never launched in any other way.
SCENARIO(conditional_graph) {
  uint32_t* data = Allocate();
  int steps = kStepsPerMillisecond;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphCreate(&graph, 0));
  cudaGraphNodeParams branch{cudaGraphNodeTypeConditional};
  CHECK(cudaGraphConditionalHandleCreate(&branch.conditional.handle, graph, 1,
                                         cudaGraphCondAssignDefault));
  branch.conditional.type = cudaGraphCondTypeIf;
  branch.conditional.size = 1;
#if CUDART_VERSION >= 13000
  CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &branch));
#else
  CHECK(cudaGraphAddNode(&node, graph, nullptr, 0, &branch));
#endif
  void* arguments[] = {&data, &steps};
  const cudaKernelNodeParams body{reinterpret_cast<void*>(Mix<1>), dim3(FullGrid()), dim3(kBlock),
                                  0, arguments};
  CHECK(cudaGraphAddKernelNode(&node, branch.conditional.phGraph_out[0], nullptr, 0, &body));
  cudaGraphExec_t runnable = nullptr;
  CHECK(cudaGraphInstantiate(&runnable, graph));
  Say("all_ns", GpuNanoseconds([&] {
        for (int i = 0; i < 50; ++i) CHECK(cudaGraphLaunch(runnable, nullptr));
      }));
}

// Two contexts on one GPU take turns.
SCENARIO(two_contexts) {
  CUcontext contexts[2] = {};
  CHECK(cudaFree(nullptr));
  CHECK(DRIVER(cuCtxGetCurrent)(&contexts[0]));
  using Create = CUresult(CUcontext*, CUctxCreateParams*, unsigned, CUdevice);
  CHECK(reinterpret_cast<Create*>(DriverFunction("cuCtxCreate"))(&contexts[1], nullptr, 0, 0));
  for (int turn = 0; turn < 4; ++turn) {
    CHECK(DRIVER(cuCtxSetCurrent)(contexts[turn % 2]));
    uint32_t* data = Allocate();
    for (int i = 0; i < 10; ++i) {
      (turn % 2 == 0 ? Mix<0> : Mix<1>)<<<FullGrid(), kBlock>>>(data, kStepsPerMillisecond);
    }
    Finish();
  }
}

// Works for `number` milliseconds, and leaves without running exit handlers.
SCENARIO(quick_exit) {
  SpinMilliseconds(static_cast<int>(number));
  _exit(0);
}

// One block works for about a millisecond, and the GPU then idles.
SCENARIO(brief) {
  Mix<0><<<1, kBlock>>>(Allocate(), kStepsPerMillisecond);
  Finish();
  sleep(1);
}

SCENARIO(only_context) { CHECK(cudaFree(nullptr)); }
