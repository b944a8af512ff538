// Kernels whose warps wait for copies, for tensor cores and for each other. None is ever run.

#include "../../gpu/programs/pipeline.h"

extern "C" __global__ void Pipeline(const float* in, float* out, int tiles, int steps) {
  RunPipeline<2>(in, out, tiles, steps);
}

extern "C" __global__ void LateWarp(const float* in, float* out) {
  __shared__ float root;
  if (threadIdx.x == 0) root = __expf(in[blockIdx.x]);
  __syncthreads();
  out[threadIdx.x] = root;
}

extern "C" __global__ void TimedWait(float* out) {
  __shared__ uint64_t done;
  while (!cuda::ptx::mbarrier_try_wait_parity(&done, 0, 50'000)) continue;
  out[threadIdx.x] = 1;
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
extern "C" __global__ void Product(float* out, uint64_t a, uint64_t b) {
  float sums[4]{};
  asm volatile(
      "wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "l"(a), "l"(b));
  out[threadIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];
}
#else
extern "C" __global__ void Product(uint32_t memory, uint64_t a, uint64_t b, uint32_t shape) {
  __shared__ uint64_t done;
  asm volatile("tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, 1;" ::"r"(memory), "l"(a),
               "l"(b), "r"(shape));
  asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(
      static_cast<uint32_t>(__cvta_generic_to_shared(&done))));
  while (!cuda::ptx::mbarrier_try_wait_parity(&done, 0)) continue;
}
#endif
