// Kernels of 1 to 30 microseconds, as an inference step has them, launched directly or as a graph.
// times.py compares their estimated times with the trace's.

#include <cuda_runtime.h>

#include <cstdio>
#include <string_view>

namespace {

constexpr int kElements = 1 << 24;
constexpr int kSteps = 8000;

// The template arguments give each size a kernel of its own.
template <int kBlocks, int kRounds>
__global__ void Iterate(float* values) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = values[i];
#pragma unroll 4
  for (int round = 0; round < kRounds; ++round) value = value * 0.999f + 0.5f;
  values[i] = value;
}

template <int kBlocks>
__global__ void Add(const float4* __restrict__ from, float4* __restrict__ to) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 value = from[i];
  to[i] = {value.x + 1, value.y + 1, value.z + 1, value.w + 1};
}

template <int kRows, int kColumns>
__global__ void SumRows(const float* __restrict__ matrix, float* __restrict__ sums) {
  __shared__ float by_warp[8];
  float sum = 0;
  for (unsigned column = threadIdx.x; column < kColumns; column += blockDim.x) {
    sum += matrix[blockIdx.x * kColumns + column];
  }
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < 8; ++warp) sum += by_warp[warp];
  sums[blockIdx.x] = sum;
}

template <int kBlocks, int... kRounds>
void LaunchIterate(float* values, cudaStream_t stream) {
  (Iterate<kBlocks, kRounds><<<kBlocks, 256, 0, stream>>>(values), ...);
}

template <int... kBlocks>
void LaunchAdd(const float* from, float* to, cudaStream_t stream) {
  (Add<kBlocks><<<kBlocks, 128, 0, stream>>>(reinterpret_cast<const float4*>(from),
                                             reinterpret_cast<float4*>(to)),
   ...);
}

template <int kColumns, int... kRows>
void LaunchSumRows(const float* matrix, float* sums, cudaStream_t stream) {
  (SumRows<kRows, kColumns><<<kRows, 256, 0, stream>>>(matrix, sums), ...);
}

void Step(float* a, float* b, cudaStream_t stream) {
  LaunchIterate<1, 16, 1000, 4000>(a, stream);
  LaunchIterate<32, 16, 1000>(a, stream);
  LaunchIterate<132, 16, 1000, 4000>(a, stream);
  LaunchIterate<200, 16, 1000>(a, stream);
  LaunchIterate<1056, 16, 400>(a, stream);
  LaunchAdd<4, 64, 256, 1024, 4096, 16384>(a, b, stream);
  LaunchSumRows<4096, 1, 16, 128, 512, 4096>(a, b, stream);
  LaunchSumRows<32768, 8, 150>(a, b, stream);
}

}  // namespace

int main(int argc, char** argv) {
  const bool as_graph = argc > 1 && std::string_view(argv[1]) == "graph";
  float* a = nullptr;
  float* b = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&a, kElements * sizeof(float));
  cudaMalloc(&b, kElements * sizeof(float));
  cudaStreamCreate(&stream);
  cudaGraphExec_t steps = nullptr;
  if (as_graph) {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    Step(a, b, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&steps, graph);
  }
  for (int step = 0; step < kSteps; ++step) {
    if (as_graph) {
      cudaGraphLaunch(steps, stream);
    } else {
      Step(a, b, stream);
    }
  }
  const cudaError_t error = cudaDeviceSynchronize();
  if (error != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  return error == cudaSuccess ? 0 : 1;
}
