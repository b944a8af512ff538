// With callee.cu, a program that is built with -rdc, and again with -G. Its argument says how the
// callee is reached, or what loads its code.

#include <cuda_profiler_api.h>
#include <warpline/warpline.h>

#include <string_view>

__device__ unsigned Callee(unsigned x, int steps);
__device__ unsigned (*callee_pointer)(unsigned, int) = Callee;
__device__ int symbol;

__global__ void Caller(unsigned* data, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = Callee(i, steps);
}

__global__ void PointerCaller(unsigned* data, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = callee_pointer(i, steps);
}

namespace {

constexpr int kGrid = 512, kBlock = 256;

bool Work(std::string_view how) {
  unsigned* data = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&data, kGrid * kBlock * sizeof(*data));
  cudaStreamCreate(&stream);
  if (how == "in_graph") cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  const auto kernel = how == "by_pointer" ? PointerCaller : Caller;
  for (int i = 0; i < 20; ++i) kernel<<<kGrid, kBlock, 0, stream>>>(data, 10000);
  if (how == "in_graph") {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&instance, graph);
    cudaGraphLaunch(instance, stream);
  }
  return cudaDeviceSynchronize() == cudaSuccess && cudaGetLastError() == cudaSuccess;
}

bool Record(const char* path) {
  auto profiler = warpline::Profiler::Start({});
  if (!profiler || !Work("")) return false;
  const auto profile = profiler->Stop();
  return profile && profile->Save(path);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view how = argc > 1 ? argv[1] : "";
  if (how == "within_api") return Record("first.wlp") && Record("second.wlp") ? 0 : 1;
  int number = 0;
  if (how == "after_symbol_copy") cudaMemcpyToSymbol(symbol, &number, sizeof(number));
  if (how == "after_attribute") cudaFuncSetCacheConfig(Caller, cudaFuncCachePreferL1);
  if (how == "after_occupancy") {
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, Caller, kBlock, 0);
  }
  if (how == "after_reset" && Work(how)) cudaDeviceReset();
  if (how == "after_profiler_start" && Work(how)) cudaProfilerStart();
  return Work(how) ? 0 : 1;
}
