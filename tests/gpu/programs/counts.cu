// Kernels whose counts follow from their text.

#include "support.h"

constexpr int kCountedGrid = 4096;

template <int kStride>
__global__ void Strided(const uint32_t* in, uint32_t* out) {
  const int i = ThreadIndex();
  const uint32_t value = in[i * kStride];  // line: strided_load
  out[i] = value + 1;                      // line: plain_store
}

template <int kLanes>
__global__ void SomeLanes(const uint32_t* in, uint32_t* out) {
  const int i = ThreadIndex();
  if (threadIdx.x % 32 < kLanes) out[i] = in[i];
}

template <int kWays>
__global__ void Conflict(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t table[32 * 32];
  for (int i = threadIdx.x; i < 32 * 32; i += kBlock) table[i] = in[i];
  __syncthreads();
  const uint32_t value = table[threadIdx.x % 32 * kWays];  // line: conflicting_load
  out[ThreadIndex()] = value;
}

SCENARIO(known_counts) {
  const uint32_t* in = Allocate(size_t{32} * kCountedGrid * kBlock);
  uint32_t* out = Allocate(kCountedGrid * kBlock);
  for (const auto kernel : {Strided<1>, Strided<2>, Strided<4>, Strided<32>, SomeLanes<1>,
                            SomeLanes<11>, SomeLanes<32>, Conflict<1>, Conflict<2>, Conflict<32>}) {
    for (int i = 0; i < 5; ++i) kernel<<<kCountedGrid, kBlock>>>(in, out);
  }
  Finish();
  Say("warps", kCountedGrid * kBlock / 32);
}
