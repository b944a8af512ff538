// With callee.cu, a program that is built with -rdc, and again with -G. Its argument says how the
// callee is reached.

#include <cuda_profiler_api.h>
#include <warpline/warpline.h>

#include <string_view>

using Function = unsigned (*)(unsigned, int);

__device__ unsigned Callee(unsigned x, int steps);
__device__ Function callee_pointer = Callee;

__global__ void Caller(unsigned* data, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = Callee(i, steps);
}

__global__ void PointerCaller(unsigned* data, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = callee_pointer(i, steps);
}

__global__ void Clear(unsigned* data) { data[threadIdx.x] = 0; }

int main(int argc, char** argv) {
  constexpr int kGrid = 512, kBlock = 256;
  const std::string_view how = argc > 1 ? argv[1] : "directly";
  unsigned* data = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&data, kGrid * kBlock * sizeof(*data));
  cudaStreamCreate(&stream);
  const auto work = [&] {
    const auto kernel = how == "by_pointer" ? PointerCaller : Caller;
    Clear<<<1, kBlock, 0, stream>>>(data);
    for (int i = 0; i < 20; ++i) kernel<<<kGrid, kBlock, 0, stream>>>(data, 10000);
  };

  if (how == "in_graph") {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    work();
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&instance, graph);
    cudaGraphLaunch(instance, stream);
  } else {
    work();
  }
  if (how == "after_profiler_start") {
    cudaProfilerStart();
    work();
  } else if (how == "after_api_start") {
    warpline::Options options;
    options.collect = warpline::Collect::kSamples;
    for (const char* path : {"first.wlp", "second.wlp"}) {
      auto profiler = warpline::Profiler::Start(options);
      if (!profiler) return 1;
      work();
      const auto profile = profiler->Stop();
      if (!profile || !profile->Save(path)) return 1;
    }
  }
  return cudaDeviceSynchronize() == cudaSuccess && cudaGetLastError() == cudaSuccess ? 0 : 1;
}
