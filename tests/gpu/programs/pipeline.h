// A pipeline for sm_90 and later. One warp copies tiles into shared memory, and four work on them.

#ifndef WARPLINE_TESTS_GPU_PROGRAMS_PIPELINE_H_
#define WARPLINE_TESTS_GPU_PROGRAMS_PIPELINE_H_

#include <cstdint>
#include <cuda/ptx>

inline constexpr int kConsumers = 128;
inline constexpr int kPipelineThreads = kConsumers + 32;
inline constexpr int kTileFloats = 2048;

// Each block takes `tiles` tiles, and each consumer takes `steps` steps for each tile.
template <int kStages>
__device__ __forceinline__ void RunPipeline(const float* in, float* out, int tiles, int steps) {
#if __CUDA_ARCH__ >= 900
  namespace ptx = cuda::ptx;
  __shared__ alignas(128) float stages[kStages][kTileFloats];
  __shared__ uint64_t filled[kStages];
  __shared__ uint64_t freed[kStages];
  if (threadIdx.x < kStages) {
    ptx::mbarrier_init(&filled[threadIdx.x], 1);
    ptx::mbarrier_init(&freed[threadIdx.x], static_cast<uint32_t>(kConsumers));
  }
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x == kConsumers) {
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
      const int at = tile % kStages;
      while (!ptx::mbarrier_try_wait_parity(&freed[at], (tile / kStages + 1) % 2)) continue;
      const float* from = in + (static_cast<size_t>(tile) * gridDim.x + blockIdx.x) * kTileFloats;
      const uint32_t bytes = sizeof(stages[0]);
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                     &filled[at], bytes);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, stages[at], from, bytes,
                         &filled[at]);
    }
  } else if (threadIdx.x < kConsumers) {
    float sum = 0;
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
      const int at = tile % kStages;
      while (!ptx::mbarrier_try_wait_parity(&filled[at], tile / kStages % 2)) continue;
      for (int step = 0; step < steps; ++step) {
        sum += stages[at][(step * kConsumers + threadIdx.x) % kTileFloats];  // line: consume
      }
      ptx::mbarrier_arrive(&freed[at]);
    }
    out[blockIdx.x * kConsumers + threadIdx.x] = sum;
  }
#endif
}

#endif  // WARPLINE_TESTS_GPU_PROGRAMS_PIPELINE_H_
