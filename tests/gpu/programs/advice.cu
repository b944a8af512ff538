// Kernels that a profiler easily misjudges.

#include "pipeline.h"
#include "support.h"

__global__ void UsesLoadLater(const float* in, float* out, int stride) {
  const int i = ThreadIndex();
  const float value = in[i * stride];  // line: strided_load
  const float scale = 1.0f + static_cast<float>(i);
  out[i] = value * scale;
}

// Four wavefronts a request, which is the least that 512 bytes can take.
__global__ void WideSharedLoads(float* out, int rounds) {
  __shared__ float4 table[2 * kBlock];
  table[threadIdx.x] = table[kBlock + threadIdx.x] = make_float4(out[ThreadIndex()], 1, 2, 3);
  __syncthreads();
  float sum = 0;
  for (int round = 0; round < rounds; ++round) {
    const float4 value = table[threadIdx.x + 32 * (round % 8)];
    sum += value.x * value.y + value.z * value.w;
  }
  out[ThreadIndex()] = sum;
}

// Each warp waits for its load, while the others keep the arithmetic pipe full.
__global__ void HidesItsLoads(const float* in, float* out) {
  float a = in[ThreadIndex()], b = a + 1;
#pragma unroll
  for (int i = 0; i < 128; ++i) {
    a = a * a + 0.25f;
    b = b * b + 0.125f;
  }
  out[ThreadIndex()] = a + b;
}

SCENARIO(misleading) {
  constexpr int kValues = 1 << 26, kStride = 16;
  const float* in = Allocate<float>(kValues);
  float* out = Allocate<float>(kValues);
  for (int i = 0; i < 30; ++i) {
    UsesLoadLater<<<kValues / kStride / kBlock, kBlock>>>(in, out, kStride);
    WideSharedLoads<<<FullGrid(), kBlock>>>(out, 4096);
    HidesItsLoads<<<kValues / kBlock, kBlock>>>(in, out);
  }
  Finish();
}

// The first has little to do for a tile and nothing under way meanwhile. The second has much to do.
__global__ void WaitsForCopies(const float* in, float* out, int tiles) {
  RunPipeline<1>(in, out, tiles, 16);
}
__global__ void WaitsForConsumers(const float* in, float* out, int tiles) {
  RunPipeline<4>(in, out, tiles, 512);
}

SCENARIO(pipelines) {
  cudaDeviceProp device;
  CHECK(cudaGetDeviceProperties(&device, 0));
  Say("has_bulk_copies", device.major >= 9);
  constexpr int kTiles = 512;
  const int blocks = device.multiProcessorCount;
  const float* in = Allocate<float>(static_cast<size_t>(blocks) * kTiles * kTileFloats);
  float* out = Allocate<float>();
  for (int i = 0; i < 40; ++i) {
    WaitsForCopies<<<blocks, kPipelineThreads>>>(in, out, kTiles);
    WaitsForConsumers<<<blocks, kPipelineThreads>>>(in, out, kTiles);
  }
  Finish();
  Say("bytes", sizeof(float) * blocks * kTiles * kTileFloats);
}
